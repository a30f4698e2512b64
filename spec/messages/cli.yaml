# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about parsing the command line, prompts and output.
errors:
  aborted:
    code: General
    message:
      en: Aborted!
      zh: 已中止！
    suggestion:
      en: Nothing was changed.
      zh: 未做任何更改。
  output_failed:
    code: General
    message:
      en: 'Cannot write the output: {{ cause }}'
      zh: 无法写入输出：{{ cause }}
    suggestion:
      en: Check where the output goes and that there is room for it.
      zh: 请检查输出的去向以及剩余空间。
  interrupted:
    code: General
    message:
      en: Interrupted by signal {{ signal }}
      zh: 被信号 {{ signal }} 中断
    suggestion:
      en: Work that had begun may be unfinished.
      zh: 已经开始的操作可能尚未完成。
  unknown_command:
    code: Usage
    message:
      en: No such command '{{ name }}'
      zh: 未知命令“{{ name }}”
    suggestion:
      en: >-
        '{{ group }} --help' lists the commands. For a template, see 'abx template scaffold|install'; for a command that
        a sandbox's server registers, use 'abx run SANDBOX NAME'.
      zh: “{{ group }} --help”会列出所有命令。模板相关操作见“abx template scaffold|install”；要运行沙箱内服务注册的命令，请使用“abx run SANDBOX NAME”。
  misspelt_command:
    code: Usage
    message:
      en: No such command '{{ name }}'
      zh: 未知命令“{{ name }}”
    suggestion:
      en: Did you mean '{{ nearest }}'?
      zh: 您是想输入“{{ nearest }}”吗？
  missing_command:
    code: Usage
    message:
      en: Missing command
      zh: 缺少命令
    suggestion:
      en: Run '{{ command }} --help' for usage.
      zh: 运行“{{ command }} --help”查看用法。
  unknown_option:
    code: Usage
    message:
      en: No such option '{{ name }}'
      zh: 未知选项“{{ name }}”
    suggestion:
      en: Run '{{ command }} --help' for usage.
      zh: 运行“{{ command }} --help”查看用法。
  misspelt_option:
    code: Usage
    message:
      en: No such option '{{ name }}'
      zh: 未知选项“{{ name }}”
    suggestion:
      en: Did you mean '{{ nearest }}'?
      zh: 您是想输入“{{ nearest }}”吗？
  surplus_argument:
    code: Usage
    message:
      en: There are too many arguments
      zh: 参数过多
    suggestion:
      en: A value may need its option before it, or quotes if it has spaces. Run '{{ command }} --help' for usage.
      zh: 值的前面可能缺少选项名，含空格的值还需加引号。运行“{{ command }} --help”查看用法。
  missing_argument:
    code: Usage
    message:
      en: Missing argument {{ name }}
      zh: 缺少参数 {{ name }}
    suggestion:
      en: Run '{{ command }} --help' for usage.
      zh: 运行“{{ command }} --help”查看用法。
  missing_value:
    code: Usage
    message:
      en: Option '{{ name }}' needs a value
      zh: 选项“{{ name }}”需要一个值
    suggestion:
      en: Run '{{ command }} --help' for usage.
      zh: 运行“{{ command }} --help”查看用法。
  unwanted_value:
    code: Usage
    message:
      en: Option '{{ name }}' takes no value
      zh: 选项“{{ name }}”不接受值
    suggestion:
      en: Run '{{ command }} --help' for usage.
      zh: 运行“{{ command }} --help”查看用法。
  invalid_value:
    code: Usage
    message:
      en: 'Invalid value for {{ name }}: {{ problem }}'
      zh: '{{ name }} 的值无效：{{ problem }}'
    suggestion:
      en: Run '{{ command }} --help' for usage.
      zh: 运行“{{ command }} --help”查看用法。
  only_beside:
    code: Usage
    message:
      en: '{{ name }} needs {{ other }}'
      zh: '{{ name }} 必须与 {{ other }} 一起使用'
    suggestion:
      en: Add that, or see '{{ command }} --help'.
      zh: 请补上该参数，或运行“{{ command }} --help”查看用法。
  conflicting_arguments:
    code: Usage
    message:
      en: '{{ name }} cannot be used with {{ other }}'
      zh: '{{ name }} 不能与 {{ other }} 同时使用'
    suggestion:
      en: Run '{{ command }} --help' for usage.
      zh: 运行“{{ command }} --help”查看用法。
  malformed_arguments:
    code: Usage
    message:
      en: The arguments cannot be understood
      zh: 无法解析这些参数
    suggestion:
      en: Run '{{ command }} --help' for usage.
      zh: 运行“{{ command }} --help”查看用法。
  unknown_tool:
    code: Usage
    message:
      en: No such tool '{{ name }}'
      zh: 未知工具“{{ name }}”
    suggestion:
      en: 'The tools are: {{ known }}'
      zh: 可用的工具：{{ known }}
  reference_incomplete:
    code: ProviderSettingInvalid
    message:
      en: "'{{ reference }}' has no provider or no id"
      zh: “{{ reference }}”不完整
    suggestion:
      en: Write provider:id, or the id alone.
      zh: 请写成 provider:id，或只写 ID。
  reference_conflict:
    code: ReferenceConflict
    message:
      en: A reference names provider {{ provider }}, but {{ other }} is chosen too
      zh: 引用指定了提供方 {{ provider }}，但同时还选择了 {{ other }}
    suggestion:
      en: Use one provider in a command.
      zh: 一条命令只能使用一个提供方。

messages:
  label_debug:
    en: 'DEBUG: '
    zh: 调试：
  label_info:
    en: 'INFO: '
    zh: 信息：
  label_warning:
    en: 'WARNING: '
    zh: 警告：
  label_error:
    en: 'ERROR: '
    zh: 错误：
  label_suggestion:
    en: 'Suggestion: '
    zh: 建议：
  confirm_choices:
    en: '[y/N]'
    zh: '[y/N]'
  former_name:
    en: "'{{ name }}' is deprecated; use 'abx {{ command }}'."
    zh: “{{ name }}”已弃用，请使用“abx {{ command }}”。
  option_ignored:
    en: '{{ name }} is deprecated and has no effect.'
    zh: '{{ name }} 已弃用，不再起作用。'
  surplus_ignored:
    en: Ignoring {{ count }} surplus argument(s).
    zh: 已忽略 {{ count }} 个多余的参数。
  list_cut_short:
    en: The list stops at {{ count }} entries, and there are more. Use --limit to change.
    zh: 列表只包含前 {{ count }} 项，后面还有更多。可用 --limit 调整。
  input_not_echoed:
    en: This terminal cannot show asterisks, so what you type stays hidden.
    zh: 该终端无法显示星号，输入的内容不会显示。
  ask_choice:
    en: '{{ option }}  {{ menu }}: '
    zh: '{{ option }}  {{ menu }}：'
  ask_numbers:
    en: 'Numbers, with spaces between (Enter for none): '
    zh: 请输入编号，以空格分隔（直接按回车表示不选）：
  unsupported_format:
    en: 'Unsupported output format: {{ value }}; use pretty or json'
    zh: 不支持的输出格式：{{ value }}；请使用 pretty 或 json
  secret_in_argv:
    en: it is a secret, which other programs could see there; use 'abx provider config' or its variable
    zh: 它是密钥，写在命令行中会被其他程序看到；请使用“abx provider config”或对应的环境变量
  wrong_type:
    en: a value has the wrong type
    zh: 某个值的类型不对
  no_such_argument:
    en: the tool has no such argument
    zh: 该工具没有这个参数
  is_missing:
    en: it is missing
    zh: 缺少该参数
  option_needs_another:
    en: "{{ option }} has no effect without {{ other }}."
    zh: 未指定 {{ other }} 时，{{ option }} 不起作用。
  option_unused_by_provider:
    en: "{{ option }} has no effect on the provider {{ provider }}."
    zh: "{{ option }} 在提供方 {{ provider }} 上不起作用。"
