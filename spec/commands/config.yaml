# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Reading and storing settings. The keys themselves are in ../config.yaml.
shared:
  - &key {name: key, type: string, suggests: settings, help: {en: "Name of a setting, as 'abx config list' shows it", zh: 配置项名称，见“abx config list”}}
  - &change
    en: >-
      {% if result.cancelled %}Nothing was changed.
      {%- elif result.value %}Set {{ result.key }} = {{ result.value }}
      {%- elif result.was_stored %}Cleared {{ result.key }}
      ({% if result.default %}falls back to default: {{ result.default }}{% else %}now not set{% endif %}).
      {%- else %}No stored value for {{ result.key }}
      ({% if result.default %}already using default: {{ result.default }}{% else %}already not set{% endif %}).
      {%- endif %}{% if result.notice %}{{ "." if result.value }} {{ result.notice }}{% endif %}
    zh: >-
      {% if result.cancelled %}未做任何更改。
      {%- elif result.value %}已设置 {{ result.key }} = {{ result.value }}
      {%- elif result.was_stored %}已清除 {{ result.key }}（{% if result.default %}恢复为默认值：{{ result.default }}{% else %}现在未设置{% endif %}）。
      {%- else %}{{ result.key }} 没有已保存的值（{% if result.default %}正在使用默认值：{{ result.default }}{% else %}本来就未设置{% endif %}）。
      {%- endif %}{% if result.notice %}{{ "。" if result.value }}{{ result.notice }}{% endif %}

types:
  SettingList:
    about: Every setting in force.
    fields:
      values: {type: object, about: 'By key: null where unset, and secrets masked.'}
      rows: {type: list<SettingRow>}

  SettingRow:
    about: One setting.
    fields:
      heading: {type: 'string?', about: Only on the first of a group.}
      key: {type: string}
      value: {type: 'string?'}
      source: {type: string, about: '`option`, `env`, `user` or `default`.'}

  SettingChange:
    about: What `set` or `delete` did.
    fields:
      key: {type: string}
      value: {type: 'string?', about: Masked if it is a secret; absent once cleared.}
      was_stored: {type: boolean}
      default: {type: 'string?'}
      cancelled: {type: boolean}
      notice: {type: 'string?', about: Names what still overrides the stored value.}

  Setup:
    about: What `config init` did, or with nobody to ask, what to run instead.
    fields:
      saved: {type: list<string>, about: The keys that were stored.}
      commands: {type: list<string>}
      skipped_build: {type: boolean}
      skipped_llm: {type: boolean}

commands:
  - group: config
    profile: extension
    about: {en: Read and store settings, zh: 读取和保存配置}

  - command: config get
    effect: reads
    profile: extension
    about: {en: Print the value of a setting; a secret is masked, zh: 输出配置项的值；密钥会脱敏显示}
    args: [*key]
    examples: [abx config get region]
    call: {operation: ops.config.get}
    result: string
    show: '{{ result }}'

  - command: config list
    effect: reads
    profile: extension
    about: {en: List settings and where their values come from, zh: 列出配置项及其值的来源}
    details:
      en: A value is from the environment (env), from ./.env or ~/.abx (user), or built in (default).
      zh: 值的来源可以是环境变量（env）、./.env 或 ~/.abx（user）、内置默认值（default）。
    args:
      - {name: --all, short: a, type: flag, help: {en: Also list the less common settings that you have not set, zh: 同时列出尚未设置的不常用配置项}}
    examples: [abx config list, abx config list --all]
    call: {operation: ops.config.list}
    result: SettingList
    show:
      json: values
      rows: rows
      line:
        en: "{% if quiet %}{{ item.key }}\t{{ item.value }}{% else %}{% if item.heading %}{{ item.heading | rule(64) }}\n{% endif %}\
          {{ item.key | pad(-21) }} {% if item.value %}{{ item.value }} ({{ item.source }}){% else %}(not set){% endif %}{% endif %}"
        zh: "{% if quiet %}{{ item.key }}\t{{ item.value }}{% else %}{% if item.heading %}{{ item.heading | rule(64) }}\n{% endif %}\
          {{ item.key | pad(-21) }} {% if item.value %}{{ item.value }} ({{ item.source }}){% else %}(未设置){% endif %}{% endif %}"

  - command: config set
    effect: destroys
    profile: extension
    about: {en: Store a setting, zh: 保存配置项}
    details:
      en: |-
        Credentials go to ~/.abx/.env and the rest to ~/.abx/config.toml. An empty value clears the
        setting. Leave the value out to be asked for it, which keeps a secret out of the shell's history.
      zh: |-
        凭据保存到 ~/.abx/.env，其余保存到 ~/.abx/config.toml。空值表示清除该配置项。
        省略值时会提示输入，这样密钥不会留在 shell 的历史记录中。
    args:
      - *key
      - {name: value, type: string, required: false, help: {en: The new value, zh: 新的值}}
    examples: [abx config set region cn-shanghai, abx config set sandbox_api_key, 'abx config set region ""']
    call: {operation: ops.config.set}
    result: SettingChange
    show: {message: *change}

  - command: config delete
    effect: destroys
    profile: extension
    about: {en: Remove a stored setting, zh: 删除已保存的配置项}
    args: [*key]
    examples: [abx config delete acr_namespace]
    call: {operation: ops.config.set, with: {value: ''}}
    result: SettingChange
    show: {message: *change}

  - command: config init
    effect: destroys
    profile: extension
    about: {en: 'Set up the provider, the API key and the region step by step', zh: 逐步设置提供方、API 密钥和地域}
    details:
      en: Without a terminal it asks nothing, and prints the commands that do the same.
      zh: 没有终端时不进行交互，而是输出等效的命令。
    args:
      - {name: --build, type: flag, help: {en: 'Also ask for what deploy needs: the AccessKey, the team, and the ACR host, namespace and login', zh: 同时设置 deploy 所需的 AccessKey、团队，以及 ACR 的地址、命名空间和登录信息}}
      - {name: --llm, type: flag, help: {en: Also ask for the language model's API key, zh: 同时设置大模型的 API 密钥}}
      - {use: yes, help: {en: Ask nothing; print the commands that do the same, zh: 不进行交互，只输出等效的命令}}
    examples: [abx config init, abx config init --build --llm]
    call: {operation: ops.config.wizard.init}
    result: Setup
    show:
      text:
        en: '{% if result.commands %}# Run these with your own values:{% elif result.saved %}Saved {{ result.saved | join(", ") }}.{% else %}Nothing was changed.{% endif %}'
        zh: '{% if result.commands %}# 请替换为自己的值后运行：{% elif result.saved %}已保存 {{ result.saved | join("、") }}。{% else %}未做任何更改。{% endif %}'
      rows: commands
      line: '{{ item }}'
      footer:
        en: |-
          {% if result.skipped_build %}# To build and deploy templates: abx config init --build
          {% endif %}{% if result.skipped_llm %}# To generate templates: abx config init --llm{% endif %}
        zh: |-
          {% if result.skipped_build %}# 如需构建和部署模板：abx config init --build
          {% endif %}{% if result.skipped_llm %}# 如需生成模板：abx config init --llm{% endif %}
