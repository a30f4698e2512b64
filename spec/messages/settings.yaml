# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about settings, their files and `doctor`.
errors:
  value_needed:
    code: Usage
    message:
      en: Missing argument <VALUE>, and abx cannot ask without a terminal
      zh: 缺少参数 <VALUE>，且当前没有可交互的终端
    suggestion:
      en: 'Run: abx config set {{ key }} VALUE'
      zh: 请运行：abx config set {{ key }} VALUE
  unknown_key:
    code: Usage
    message:
      en: "Unknown config key: '{{ key }}'"
      zh: 未知的配置项：“{{ key }}”
    suggestion:
      en: 'The keys are: {{ known }}'
      zh: 可用的配置项：{{ known }}
  misspelt_key:
    code: Usage
    message:
      en: "Unknown config key: '{{ key }}'"
      zh: 未知的配置项：“{{ key }}”
    suggestion:
      en: Did you mean '{{ nearest }}'?
      zh: 您是想输入“{{ nearest }}”吗？
  removed_key:
    code: Usage
    message:
      en: The config key '{{ key }}' has been removed
      zh: 配置项“{{ key }}”已被移除
    suggestion:
      en: Use '{{ successor }}' instead.
      zh: 请改用“{{ successor }}”。
  invalid_setting:
    code: InvalidSetting
    message:
      en: '{{ name }} in {{ place }} is invalid: {{ problem }}'
      zh: '{{ name }} 无效（{{ place }}）：{{ problem }}'
    suggestion:
      en: Correct it there or remove it.
      zh: 请在该处更正或删除它。
  unreadable_settings:
    code: InvalidSetting
    message:
      en: 'Cannot read {{ path }}: {{ cause }}'
      zh: 无法读取 {{ path }}：{{ cause }}
    suggestion:
      en: Correct the file or move it away.
      zh: 请修正该文件或将其移走。
  unwritable_settings:
    code: InvalidSetting
    message:
      en: 'Cannot change {{ path }}: {{ cause }}'
      zh: 无法修改 {{ path }}：{{ cause }}
    suggestion:
      en: The file was not changed. Correct it or its permissions, then try again.
      zh: 文件保持原样。请修正文件内容或权限后重试。

messages:
  not_saved_as_text:
    en: it is not UTF-8 text; save it as UTF-8
    zh: 不是 UTF-8 文本，请将文件另存为 UTF-8
  group_other:
    en: Other
    zh: 其他
  still_overridden:
    en: '{{ name }} in {{ place }} still overrides {{ key }}.'
    zh: '{{ place }} 中的 {{ name }} 仍会覆盖 {{ key }}。'
  ask_value:
    en: 'Value for {{ key }} (Enter cancels): '
    zh: '{{ key }} 的值（直接按回车取消）：'
  settings_ignored:
    en: 'Ignoring {{ path }}: {{ cause }}'
    zh: 已忽略 {{ path }}：{{ cause }}
  settings_complete:
    en: nothing is missing
    zh: 配置完整
  variable_not_set:
    en: '{{ name }} is not set here, so it is not passed on.'
    zh: 本机未设置 {{ name }}，因此不会传入。
  env_line_skipped:
    en: '{{ path }}: line {{ line }} is not NAME=VALUE, so it is skipped.'
    zh: '{{ path }}：第 {{ line }} 行不是 NAME=VALUE，已跳过。'
  settings_readable:
    en: all are valid
    zh: 全部有效
  endpoint_answers:
    en: it answers
    zh: 可以访问
  delegate_cgroups:
    en: >-
      For limits on a whole local sandbox, abx needs your own systemd ('loginctl enable-linger' starts it) and cgroups of
      version 2. With version 1, run it as root.
    zh: 要限制整个本地沙箱的资源，abx 需要您自己的 systemd 实例（可用“loginctl enable-linger”启动）和 cgroup v2；使用 cgroup v1 时，请以 root 运行。
  examine_plugin:
    en: "'abx provider doctor {{ id }}' shows each step."
    zh: “abx provider doctor {{ id }}”会显示每一步的结果。
  lock_held:
    en: another abx has been changing it for 10 s
    zh: 另一个 abx 已占用该文件 10 秒
  place_default:
    en: the defaults
    zh: 默认值
  unclosed_quote:
    en: its quote is not closed
    zh: 引号没有闭合
  not_an_integer:
    en: Invalid integer value '{{ value }}'
    zh: “{{ value }}”不是有效的整数
  not_a_boolean:
    en: Invalid boolean value '{{ value }}'; use true or false
    zh: “{{ value }}”不是有效的布尔值，请使用 true 或 false
  not_a_region:
    en: "'{{ value }}' is not a region like cn-hangzhou"
    zh: “{{ value }}”不是形如 cn-hangzhou 的地域
  not_a_variable:
    en: write KEY=VALUE, or the name of a variable that is set here
    zh: 请写成 KEY=VALUE，或给出本机已设置的变量名
  nested_too_deep:
    en: its brackets are nested more than {{ most }} deep
    zh: 括号嵌套超过 {{ most }} 层

  # What has no effect in .env and config.toml.
  at_place:
    en: '{{ place }}: {{ problem }}'
    zh: '{{ place }}：{{ problem }}'
  more_oversights:
    en: The settings files have {{ count }} more problem(s). 'abx doctor' lists them all.
    zh: 配置文件中还有 {{ count }} 个问题，“abx doctor”会全部列出。
  not_an_assignment:
    en: this line has no effect. Write {{ name }}=value.
    zh: 此行不起作用。请写成 {{ name }}=value。
  unknown_setting:
    en: '{{ name }} is not a setting, and has no effect.'
    zh: '{{ name }} 不是有效的配置项，不起作用。'
  misspelt_setting:
    en: '{{ name }} has no effect. Did you mean {{ meant }}?'
    zh: '{{ name }} 不起作用。您是想写 {{ meant }} 吗？'
  setting_belongs_in_table:
    en: '{{ name }} has no effect there. Write {{ key }} under [{{ table }}].'
    zh: '{{ name }} 写在此处不起作用。请将 {{ key }} 写在 [{{ table }}] 下。'
  setting_belongs_in_env:
    en: "{{ name }} has no effect there. Set {{ variable }} in ~/.abx/.env, or run 'abx config set {{ key }}'."
    zh: '{{ name }} 写在此处不起作用。请在 ~/.abx/.env 中设置 {{ variable }}，或运行“abx config set {{ key }}”。'
  setting_of_absent_provider:
    en: '{{ name }} has no effect, because no provider named {{ id }} is installed.'
    zh: 未安装名为 {{ id }} 的提供方，因此 {{ name }} 不起作用。
  environment_only:
    en: abx reads {{ name }} only from the environment. Export it in your shell.
    zh: abx 只从环境变量读取 {{ name }}，请在 shell 中导出它。
  value_not_expanded:
    en: the $ in the value of {{ name }} is not expanded. Write the value itself, or put it in single quotes.
    zh: '{{ name }} 的值中的 $ 不会被展开。请直接写出实际的值，或用单引号括起来。'
  value_has_curly_quotes:
    en: the curly quotes are taken as part of the value of {{ name }}. Use straight quotes.
    zh: 弯引号会被当作 {{ name }} 的值的一部分。请改用英文直引号。
  value_has_semicolon:
    en: the semicolon is taken as part of the value of {{ name }}. Remove it, or quote the value.
    zh: 分号会被当作 {{ name }} 的值的一部分。请删除分号，或给值加上引号。
  value_has_assignment:
    en: the rest of the line is taken as the value of {{ name }}. Write one variable on each line, or quote the value.
    zh: 此行其余内容都会被当作 {{ name }} 的值。请每行只写一个变量，或给值加上引号。

  # Why a file cannot be parsed.
  on_line:
    en: 'line {{ line }}: {{ problem }}'
    zh: 第 {{ line }} 行：{{ problem }}
  bad_quoting:
    en: its quote is not closed, or text follows the closing quote
    zh: 引号没有闭合，或闭合的引号后还有其他内容
  cause_duplicate_key:
    en: this key or table is given twice; keep one
    zh: 此键或表重复出现，请只保留一个
  cause_carriage_returns:
    en: the lines end with CR alone; save the file with LF or CRLF
    zh: 行尾只有 CR，请以 LF 或 CRLF 换行保存文件
  cause_markdown_fence:
    en: the ``` was copied from a Markdown page; remove that line
    zh: 这行 ``` 是从 Markdown 页面复制来的，请删除
  cause_unusual_space:
    en: it has a no-break, full-width or invisible space; type an ordinary space
    zh: 含有不换行空格、全角空格或不可见字符，请改用普通空格
  cause_curly_quotes:
    en: it has curly quotes; use straight quotes
    zh: 含有弯引号，请改用英文直引号
  cause_full_width:
    en: it has full-width punctuation; use the ASCII signs
    zh: 含有全角标点，请改用半角标点
  cause_tab:
    en: it is indented with a tab; YAML allows only spaces
    zh: 使用了制表符（Tab）缩进，YAML 只允许用空格缩进
  cause_not_yaml_entry:
    en: "write 'key: value', with a space after the colon"
    zh: '请写成“key: value”，冒号后要有空格'
  cause_not_toml_entry:
    en: write key = "value"
    zh: 请写成 key = "value"
  cause_comment_sign:
    en: 'a comment must start with #'
    zh: '注释必须以 # 开头'
  cause_backslash:
    en: a backslash in double quotes starts an escape; double it, or write / in a path
    zh: 双引号中的反斜杠表示转义，请写两个反斜杠，或在路径中改用 /
  cause_json_quotes:
    en: JSON needs double quotes around each key and each string
    zh: JSON 的键和字符串都必须使用双引号
  cause_missing_comma:
    en: a comma is missing after this entry
    zh: 此项之后缺少逗号
  cause_unclosed_bracket:
    en: a bracket is not closed
    zh: 括号没有闭合
  cause_second_document:
    en: a second document starts here; remove this ---
    zh: 此处开始了第二个文档，请删除这一行 ---
  cause_needs_quotes:
    en: this value must be in quotes
    zh: 此值必须加上引号
  cause_needs_list:
    en: this value must be a list, as in [a, b]
    zh: 此值必须是列表，例如 [a, b]
  cause_missing_key:
    en: the key {{ key }} is missing
    zh: 缺少 {{ key }} 键
  cause_bad_merge:
    en: '<< must name a mapping, as in <<: *anchor'
    zh: '<< 必须引用一个映射，例如 <<: *anchor'
  cause_wrong_type:
    en: this kind of value does not fit here
    zh: 此处的值类型不对
  not_json:
    en: it is not valid JSON; check the commas, quotes and brackets
    zh: 不是有效的 JSON，请检查逗号、引号和括号
  not_toml:
    en: it is not valid TOML; write [table] or key = "value"
    zh: 不是有效的 TOML，请写成 [table] 或 key = "value"
  not_yaml:
    en: it is not valid YAML; check the indentation, colons and quotes
    zh: 不是有效的 YAML，请检查缩进、冒号和引号
