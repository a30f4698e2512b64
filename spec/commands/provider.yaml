# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Providers, and the plugins that add more. The built-in ones are in ../providers.yaml.
shared:
  - &id {name: id, type: string, suggests: providers, help: {en: Provider id, zh: 提供方 ID}}
  - &ref {name: --ref, var: reference, type: string, help: {en: 'Branch, tag or commit; a full commit id pins it', zh: 分支、标签或提交；完整的提交 ID 表示固定版本}}
  - &unpinned {name: --allow-unpinned, type: flag, help: {en: Accept a branch or a tag without confirmation, zh: 不经询问即接受分支或标签}}
  - &insecure {name: --allow-insecure-transport, type: flag, help: {en: 'Accept http://, git:// and file://', zh: '允许使用 http://、git:// 和 file://'}}

types:
  ProviderList:
    about: Every provider.
    fields:
      providers: {type: list<ProviderRow>}
      rows: {type: list<ProviderRow>, about: Empty under --quiet.}
      ids: {type: list<string>}

  ProviderRow:
    about: One provider.
    fields:
      ID: {type: string}
      Name: {type: string}
      Version: {type: string}
      Kind: {type: string, about: '`builtin`, `exec`, `rest`, `node`, or `unusable`.'}
      Trust: {type: string}
      Features: {type: string, about: 'As in `sandbox(lifecycle,timeout) files(rw)`.'}
      FeatureCount: {type: integer}
      Default: {type: string, about: '`yes`, or empty.'}
      Problem: {type: 'string?', about: Why it is unusable.}

  ProviderReport:
    about: One provider, and what its receipt says.
    fields:
      provider: {type: ProviderInfo}
      keys: {type: list<string>}
      source: {type: 'string?'}
      commit: {type: 'string?'}
      digest: {type: 'string?'}
      runtime: {type: 'string?'}
      security: {type: 'string?'}
      installed: {type: 'string?'}
      isolation: {type: 'string?'}
      limits: {type: 'string?'}

  ProviderInfo:
    about: One provider.
    fields:
      id: {type: string}
      name: {type: string}
      name_zh: {type: string}
      version: {type: string}
      kind: {type: string}
      features: {type: list<string>}
      config_fields: {type: list<ProviderField>}
      inherit: {type: list<string>}
      default: {type: boolean}
      trust: {type: string}
      install: {type: json, about: 'The receipt, or null.'}
      protections: {type: 'Protections?', about: Of a provider that runs sandboxes on this machine and can start one.}

  Protections:
    about: What is in force for a local sandbox, beside its namespaces.
    fields:
      separate_users: {type: boolean, about: "Its root and its user have different ids, and root's is not the caller's."}
      overlays: {type: boolean, about: 'Its root is made of layers, so root can install packages and forks share files.'}
      seccomp: {type: boolean}
      memory: {type: string, about: '`cgroup`, or `rlimit`, which holds for each process by itself.'}
      memory_mb: {type: integer}
      processes: {type: string, about: '`cgroup`, `rlimit` or `none`.'}
      most_processes: {type: integer}
      cpu: {type: string, about: '`cgroup`, or `nice`, which only lowers its priority.'}

  ProviderField:
    about: A setting that a provider declares.
    fields:
      key: {type: string}
      type: {type: string}
      secret: {type: boolean}
      credential: {type: boolean}
      required: {type: boolean}
      default: {type: json}
      env: {type: list<string>}
      aliases: {type: list<string>}
      description: {type: string}
      description_zh: {type: string}

  ProviderInstalled:
    about: A plugin that has been installed.
    fields:
      status: {type: string, about: Always `success`.}
      message: {type: string}
      id: {type: string}
      version: {type: string}
      trust: {type: string}
      commit: {type: json, about: Null unless it came from git.}
      tree_sha256: {type: string}

  ProviderUpdate:
    about: What became of one plugin.
    fields:
      id: {type: string}
      status: {type: string, about: '`up-to-date`, `pinned`, `available`, `updated` or `error`.'}
      installed: {type: string}
      available: {type: string}
      changes: {type: list<string>, about: What differs from the last consent.}
      message: {type: 'string?', about: The error.}

  ProviderRemoved:
    about: A plugin that has been removed.
    fields:
      status: {type: string, about: Always `success`.}
      message: {type: string}
      id: {type: string}
      purged: {type: boolean}
      default_reset: {type: boolean}

  DefaultProvider:
    about: The provider that is used when none is named.
    fields:
      default: {type: string}
      source: {type: string, about: '`env`, `dotenv`, `config` or `builtin`.'}

  ProviderSettings:
    about: The settings that a command has listed, read or changed.
    fields:
      settings: {type: list<ProviderSetting>}
      rows: {type: list<ProviderSetting>, about: For `list` alone.}
      said: {type: 'string?'}

  ProviderSetting:
    about: One setting of a provider.
    fields:
      Key: {type: string}
      Type: {type: string}
      Value: {type: string, about: '`********` for a secret, or `(not set)`.'}
      Secret: {type: string, about: '`yes`, or empty.'}
      Required: {type: string, about: '`yes`, or empty.'}

  ProviderCheck:
    about: One check of a provider.
    fields:
      check: {type: string, about: '`installed`, `integrity`, `config` or `handshake`.'}
      status: {type: string, about: '`ok` or `fail`.'}
      detail: {type: string}

  ContractReport:
    about: How a provider did in the contract cases.
    fields:
      provider: {type: string}
      passed: {type: integer}
      failed: {type: integer}
      skipped: {type: integer}
      results: {type: list<ContractCase>}

  ContractCase:
    about: One contract case.
    fields:
      name: {type: string}
      outcome: {type: string, about: '`passed`, `failed` or `skipped`.'}
      detail: {type: string}
      ms: {type: integer}

commands:
  - group: provider
    profile: extension
    about: {en: 'Choose where sandboxes run, and install plugins', zh: 选择沙箱的运行位置，安装插件}

  - command: provider list
    effect: reads
    profile: extension
    about: {en: List the built-in providers and the installed plugins, zh: 列出内置提供方和已安装的插件}
    examples: [abx provider list]
    call: {operation: ops.provider.list}
    result: ProviderList
    show:
      json: providers
      rows: rows
      text: '{{ result.ids | lines if quiet }}'
      table:
        - {label: {en: ID, zh: ID}, value: '{{ item.ID }}'}
        - {label: &version {en: Version, zh: 版本}, value: '{{ item.Version }}'}
        - {label: &kind {en: Kind, zh: 类型}, value: '{{ item.Kind }}'}
        - {label: &trust {en: Trust, zh: 信任级别}, value: '{{ item.Trust }}'}
        - {label: &features {en: Features, zh: 功能}, value: '{{ item.Problem or item.FeatureCount }}'}
        - {label: &default {en: Default, zh: 默认}, value: '{{ item.Default }}'}

  - command: provider info
    effect: reads
    aliases: [show]
    profile: extension
    about: {en: Describe a provider, zh: 查看提供方的详细信息}
    args: [*id]
    examples: [abx provider info local]
    call: {operation: ops.provider.info}
    result: ProviderReport
    show:
      json: provider
      fields:
        - {label: {en: ID, zh: ID}, value: '{{ result.provider.id }}'}
        - {label: {en: Name, zh: 名称}, value: {en: '{{ result.provider.name }}', zh: '{{ result.provider.name_zh }}'}}
        - {label: *version, value: '{{ result.provider.version }}'}
        - {label: *kind, value: '{{ result.provider.kind }}'}
        - {label: *default, value: {en: '{{ "yes" if result.provider.default else "no" }}', zh: '{{ "是" if result.provider.default else "否" }}'}}
        - {label: *trust, value: '{{ result.provider.trust }}'}
        - {label: *features, value: '{{ result.provider.features | join(", ") }}'}
        - {label: {en: Config, zh: 配置项}, value: '{{ result.keys | join(", ") }}'}
        - {label: {en: Inherits, zh: 继承}, value: '{{ result.provider.inherit | join(", ") }}'}
        - {label: {en: Source, zh: 来源}, value: '{{ result.source }}'}
        - {label: {en: Commit, zh: 提交}, value: '{{ result.commit }}'}
        - {label: {en: Digest, zh: 摘要}, value: '{{ result.digest }}'}
        - {label: {en: Runtime, zh: 运行方式}, value: '{{ result.runtime }}'}
        - {label: {en: Security, zh: 安全声明}, value: '{{ result.security }}'}
        - {label: {en: Installed, zh: 安装时间}, value: '{{ result.installed }}'}
        - {label: {en: Isolation, zh: 隔离}, value: '{{ result.isolation }}'}
        - {label: {en: Limits, zh: 资源限制}, value: '{{ result.limits }}'}

  - command: provider install
    effect: destroys
    profile: extension
    about: {en: Install a provider plugin, zh: 安装提供方插件}
    details:
      en: A plugin is a program that runs with your rights. abx shows what it asks for, and asks you first.
      zh: 插件是以您的权限运行的程序。abx 会先显示它的要求并征得您的同意。
    args:
      - {name: source, type: string, suggests: files, help: {en: 'A directory, a git URL, or owner/repo[//subdir][@ref] on GitHub', zh: '目录、git 地址，或 GitHub 上的 owner/repo[//subdir][@ref]'}}
      - *ref
      - {name: --subdir, type: string, value_name: PATH, help: {en: The plugin's directory within the source, zh: 插件在来源中所处的目录}}
      - {name: --sha256, type: string, value_name: DIGEST, help: {en: The digest that its files must have; this pins it, zh: 插件文件必须匹配的摘要；同时表示固定版本}}
      - {name: --link, type: flag, help: {en: 'For development: run the plugin from its directory, without checking its files; needs --yes', zh: 开发时直接从该目录运行，不校验摘要；需要 --yes}}
      - {name: --force, type: flag, help: {en: 'Replace it if it is installed, keeping its data', zh: 已安装时予以替换，并保留其数据}}
      - *unpinned
      - *insecure
      - {use: yes}
      - {name: --no-verify, type: flag, hidden: true, help: {en: Do not start the plugin to check it, zh: 不预先启动验证}}
    examples:
      - abx provider install ./examples/plugin
      - abx provider install alibaba-agent-sandbox/awesome-providers//opensandbox
    call: {operation: ops.provider.install}
    result: ProviderInstalled
    show: '{{ result.message }}'

  - command: provider update
    effect: destroys
    profile: extension
    about: {en: Update the plugins that were installed from git, zh: 重新获取来自 git 的插件}
    args:
      - {<<: *id, required: false, help: {en: 'Provider id; by default, all', zh: 提供方 ID；未指定时更新全部}}
      - {<<: *ref, requires: id}
      - {name: --check, type: flag, help: {en: Only say what would change, zh: 只显示将会发生的变化}}
      - {name: --all, type: flag, implied: true, conflicts_with: id, help: {en: Every plugin that came from git, zh: 所有来自 git 的插件}}
      - *unpinned
      - *insecure
      - {use: yes}
    examples: [abx provider update --check, abx provider update opensandbox --ref v0.2.0]
    call: {operation: ops.provider.update}
    result: list<ProviderUpdate>
    show:
      table:
        - {label: {en: ID, zh: ID}, value: '{{ item.id }}'}
        - {label: {en: Status, zh: 状态}, value: '{{ item.status }}'}
        - {label: {en: Installed, zh: 已安装}, value: '{{ item.installed }}'}
        - {label: {en: Available, zh: 可用}, value: '{{ item.available }}'}
        - {label: {en: Changes, zh: 变化}, value: '{{ item.changes | join(", ") }}'}
      empty: {en: No plugin came from git., zh: 没有来自 git 的插件。}

  - command: provider uninstall
    effect: destroys
    profile: extension
    about: {en: Remove a provider plugin, zh: 卸载提供方插件}
    details: {en: Its sandboxes are not killed., zh: 不会终止它的沙箱。}
    args:
      - *id
      - {name: --purge, type: flag, help: {en: Also remove its data and its settings, zh: 同时删除其数据和配置}}
      - {use: yes}
    examples: [abx provider uninstall opensandbox --purge]
    call: {operation: ops.provider.uninstall}
    result: ProviderRemoved
    show: '{{ result.message }}'

  - command: provider default
    effect: changes
    profile: extension
    about: {en: Print or set the provider that is used when none is named, zh: 查看或设置未指定时使用的提供方}
    args:
      - {<<: *id, required: false}
      - {name: --unset, type: flag, conflicts_with: id, help: {en: Go back to the built-in default, zh: 恢复为内置的默认值}}
    examples: [abx provider default, abx provider default local]
    call: {operation: ops.provider.default}
    result: DefaultProvider
    show: '{{ result.default }}'

  - command: provider config
    effect: destroys
    profile: extension
    about: {en: Read and store the settings of a provider, zh: 读取和保存提供方的配置}
    details:
      en: |-
        The action may also come first, as in 'abx provider config list'. A secret is never shown; leave
        its value out to be asked for it. An empty value clears the setting.
      zh: |-
        也可以把操作写在最前面，例如“abx provider config list”。密钥不会显示；省略其值时会提示输入。
        空值表示清除该配置项。
    args:
      - *id
      - {name: action, type: string, required: false, help: {en: 'list, get, set, unset or init', zh: list、get、set、unset 或 init}}
      - {name: key, type: string, required: false, help: {en: Name of a setting, zh: 配置项名称}}
      - {name: value, type: string, required: false, help: {en: The new value, zh: 新的值}}
    examples:
      - abx provider config opensandbox list
      - abx provider config opensandbox set base_url http://127.0.0.1:8080
      - abx provider config opensandbox set api_key
    call: {operation: ops.provider.config}
    result: ProviderSettings
    show:
      json: settings
      rows: rows
      text: '{{ result.said }}'
      table:
        - {label: {en: Key, zh: 配置项}, value: '{{ item.Key }}'}
        - {label: {en: Type, zh: 类型}, value: '{{ item.Type }}'}
        - {label: {en: Value, zh: 值}, value: '{{ item.Value }}'}
        - {label: {en: Secret, zh: 密钥}, value: '{{ item.Secret }}'}
        - {label: {en: Required, zh: 必填}, value: '{{ item.Required }}'}

  - command: provider doctor
    effect: reads
    profile: extension
    about: {en: 'Check a provider''s files, settings and handshake', zh: 检查提供方的文件、配置和握手}
    details: {en: It creates no sandbox., zh: 不会创建沙箱。}
    args:
      - {<<: *id, required: false, help: {en: 'Provider id; by default, the one in use', zh: 提供方 ID；未指定时检查当前使用的提供方}}
      - {name: --no-handshake, type: flag, help: {en: Do not start the plugin, zh: 不启动插件}}
    examples: [abx provider doctor local]
    call: {operation: ops.provider.doctor}
    result: list<ProviderCheck>
    exit: result | selectattr("status", "ne", "ok") | length > 0
    show: {line: '{{ item.status | pad(-5) }}{{ item.check | pad(-11) }}{{ item.detail }}'}

  - command: provider test
    effect: changes
    costs: true
    profile: extension
    about: {en: Test that a provider behaves as abx expects, zh: 对提供方运行契约测试}
    details:
      en: It creates real sandboxes of template base, which a cloud may charge for, and kills them afterwards.
      zh: 会用 base 模板创建真实的沙箱（云服务可能因此计费），并在结束后将其终止。
    args:
      - *id
      - {name: --option, short: o, type: pairs, help: {en: The same as --opt, zh: 等同于 --opt}}
      - {name: --keyword, short: k, type: string, value_name: TEXT, help: {en: Run only the test cases whose names contain this, zh: 只运行名称中含有该文本的用例}}
    examples: [abx provider test local, abx provider test local -k files]
    call: {operation: ops.provider.contract.run}
    result: ContractReport
    exit: result.failed > 0
    show:
      rows: results
      line: '{{ item.outcome | pad(-8) }}{{ item.name }}{{ "  " if item.detail }}{{ item.detail }}'
      footer:
        en: '{{ result.passed }} passed, {{ result.failed }} failed, {{ result.skipped }} skipped'
        zh: 通过 {{ result.passed }} 项，失败 {{ result.failed }} 项，跳过 {{ result.skipped }} 项
