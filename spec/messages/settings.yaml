# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# What abx says about settings, their files and `doctor`.
errors:
  value_needed:
    code: E0001
    message:
      en: Missing argument <VALUE>, and there is no terminal to ask at
      zh: 缺少参数 <VALUE>，且当前没有可交互的终端
    suggestion:
      en: 'Run: abx config set {{ key }} VALUE'
      zh: 请运行：abx config set {{ key }} VALUE
  unknown_key:
    code: E0001
    message:
      en: "Unknown config key: '{{ key }}'"
      zh: 未知的配置项：“{{ key }}”
    suggestion:
      en: 'The keys are: {{ known }}'
      zh: 可用的配置项：{{ known }}
  misspelt_key:
    code: E0001
    message:
      en: "Unknown config key: '{{ key }}'"
      zh: 未知的配置项：“{{ key }}”
    suggestion:
      en: Did you mean '{{ nearest }}'?
      zh: 您是想输入“{{ nearest }}”吗？
  removed_key:
    code: E0001
    message:
      en: The config key '{{ key }}' has been removed
      zh: 配置项“{{ key }}”已被移除
    suggestion:
      en: Use '{{ successor }}' instead.
      zh: 请改用“{{ successor }}”。
  invalid_setting:
    code: E0002
    message:
      en: '{{ name }} in {{ place }} is invalid: {{ problem }}'
      zh: '{{ name }} 无效（{{ place }}）：{{ problem }}'
    suggestion:
      en: Correct it there or remove it.
      zh: 请在该处更正或删除它。
  unreadable_settings:
    code: E0002
    message:
      en: 'Cannot read {{ path }}: {{ cause }}'
      zh: 无法读取 {{ path }}：{{ cause }}
    suggestion:
      en: Correct the file or move it away.
      zh: 请修正该文件或将其移走。
  unwritable_settings:
    code: E0002
    message:
      en: 'Cannot change {{ path }}: {{ cause }}'
      zh: 无法修改 {{ path }}：{{ cause }}
    suggestion:
      en: The file is as it was. Correct it or its permissions, then try again.
      zh: 文件保持原样。请修正文件内容或权限后重试。

messages:
  not_saved_as_text:
    en: it is not UTF-8 text; save the file as UTF-8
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
  stray_setting:
    en: "'{{ name }}' in config.toml is no setting, and has no effect."
    zh: config.toml 中的“{{ name }}”不是有效的配置项，不起作用。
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
    en: '{{ path }}: line {{ line }} is not NAME=VALUE, and is passed over.'
    zh: '{{ path }}：第 {{ line }} 行不是 NAME=VALUE，已跳过。'
  settings_readable:
    en: all are valid
    zh: 全部有效
  endpoint_answers:
    en: it answers
    zh: 可以访问
  delegate_cgroups:
    en: >-
      For limits on a whole local sandbox, run abx through 'systemd-run --user --scope -p Delegate=yes' or, with cgroups
      of version 1, as root.
    zh: 要限制整个本地沙箱的资源，请通过“systemd-run --user --scope -p Delegate=yes”运行 abx；使用 cgroup v1 时，请以 root 运行。
  examine_plugin:
    en: "'abx provider doctor {{ id }}' shows each step."
    zh: “abx provider doctor {{ id }}”会显示每一步的结果。
  lock_held:
    en: another abx has been changing it for 10 s
    zh: 另一个 abx 已占用该文件 10 秒
  place_default:
    en: the defaults
    zh: 默认值
  not_an_assignment:
    en: write {{ name }}=value
    zh: 请写成 {{ name }}=value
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
  env_quote_open:
    en: the quote on line {{ line }} is not closed
    zh: 第 {{ line }} 行的引号没有闭合
  nested_too_deep:
    en: its brackets are nested more than {{ most }} deep
    zh: 括号嵌套超过 {{ most }} 层
