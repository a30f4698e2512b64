# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about providers and plugins.
errors:
  no_case_matches:
    code: General
    message:
      en: No test case has that in its name
      zh: 没有名称匹配的用例
    suggestion:
      en: 'The cases are: {{ names }}'
      zh: 可用的用例：{{ names }}
  plugin_denied:
    code: AccessDenied
    message:
      en: 'Provider {{ provider }} was denied access: {{ reason }}'
      zh: 提供方 {{ provider }} 访问被拒绝：{{ reason }}
    suggestion:
      en: Check its credentials with 'abx provider config {{ provider }} list'.
      zh: 请用“abx provider config {{ provider }} list”检查其凭据。
  plugin_credentials_missing:
    code: CredentialsRejected
    message:
      en: 'Provider {{ provider }} needs credentials: {{ keys }}'
      zh: 提供方 {{ provider }} 需要凭据：{{ keys }}
    suggestion:
      en: Run 'abx provider config {{ provider }} init'.
      zh: 请运行“abx provider config {{ provider }} init”。
  plugin_over_quota:
    code: RateLimited
    message:
      en: 'Provider {{ provider }} has reached a quota: {{ reason }}'
      zh: 提供方 {{ provider }} 已达到配额上限：{{ reason }}
    suggestion:
      en: Try again later, or kill sandboxes that you no longer need.
      zh: 请稍后重试，或终止不再需要的沙箱。
  too_large_for_plugin:
    code: FileFailed
    message:
      en: '{{ what }} is too large for plugin {{ provider }}, whose messages carry just under 6 MiB'
      zh: '{{ what }} 过大：插件 {{ provider }} 的一条消息最多只能传输约 6 MiB'
    suggestion:
      en: Split it, or have the sandbox fetch or send it itself with 'abx exec'.
      zh: 请将其拆分，或用“abx exec”让沙箱自行下载或上传。
  port_closed:
    code: CannotConnect
    message:
      en: Nothing answers HTTP on port {{ port }} of sandbox {{ sandbox }}
      zh: 沙箱 {{ sandbox }} 的 {{ port }} 端口没有 HTTP 服务
    suggestion:
      en: Start the server with 'abx exec --background'.
      zh: 请用“abx exec --background”启动服务。
  plugin_failed:
    code: ProviderFailed
    message:
      en: 'Provider {{ provider }} failed: {{ reason }}'
      zh: 提供方 {{ provider }} 出错：{{ reason }}
    suggestion:
      en: "'abx provider doctor {{ provider }}' checks it, and --verbose shows each call."
      zh: 可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。
  provider_not_found:
    code: ProviderNotFound
    message:
      en: No such provider '{{ provider }}'
      zh: 未知提供方“{{ provider }}”
    suggestion:
      en: 'Set --provider or ABX_PROVIDER to one of: {{ known }}'
      zh: 请将 --provider 或 ABX_PROVIDER 设为以下之一：{{ known }}
  plugin_refused:
    code: ProviderSettingInvalid
    message:
      en: 'Provider {{ provider }} refused the request: {{ reason }}'
      zh: 提供方 {{ provider }} 拒绝了请求：{{ reason }}
    suggestion:
      en: Check the arguments, and 'abx provider config {{ provider }} list'.
      zh: 请检查参数，并查看“abx provider config {{ provider }} list”。
  provider_key_unknown:
    code: ProviderSettingInvalid
    message:
      en: Provider {{ provider }} has no such setting
      zh: 提供方 {{ provider }} 没有该配置项
    suggestion:
      en: 'Its settings are: {{ known }}'
      zh: 它的配置项：{{ known }}
  provider_setting_missing:
    code: ProviderSettingInvalid
    message:
      en: Provider {{ provider }} needs the setting {{ key }}
      zh: 提供方 {{ provider }} 需要配置项 {{ key }}
    suggestion:
      en: 'Run: abx provider config {{ provider }} set {{ key }}'
      zh: 请运行：abx provider config {{ provider }} set {{ key }}
  provider_value_needed:
    code: ProviderSettingInvalid
    message:
      en: abx cannot ask for the value without a terminal
      zh: 当前没有可交互的终端
    suggestion:
      en: 'Run: abx provider config {{ provider }} set KEY VALUE'
      zh: 请运行：abx provider config {{ provider }} set KEY VALUE
  provider_config_misused:
    code: ProviderSettingInvalid
    message:
      en: The action or its arguments are wrong
      zh: 操作或其参数有误
    suggestion:
      en: After the id write list, get KEY, set KEY [VALUE], unset KEY or init.
      zh: 请在 ID 之后写 list、get KEY、set KEY [VALUE]、unset KEY 或 init。
  plugin_exists:
    code: ProviderExists
    message:
      en: Provider {{ provider }} is already installed
      zh: 提供方 {{ provider }} 已安装
    suggestion:
      en: Add --force to replace it, or use 'abx provider update'.
      zh: 加上 --force 可替换它，也可以使用“abx provider update”。
  provider_built_in:
    code: ProviderExists
    message:
      en: Provider {{ provider }} is built in
      zh: '{{ provider }} 是内置提供方'
    suggestion:
      en: It cannot be installed, updated or removed.
      zh: 它不能被安装、更新或卸载。
  plugin_found_nothing:
    code: ProviderFoundNothing
    message:
      en: 'Provider {{ provider }} found nothing: {{ reason }}'
      zh: 提供方 {{ provider }} 找不到目标：{{ reason }}
    suggestion:
      en: Check the name or the id.
      zh: 请检查名称或 ID。
  plugin_install_failed:
    code: PluginInstallFailed
    message:
      en: 'Cannot install the plugin: {{ cause }}'
      zh: 无法安装插件：{{ cause }}
    suggestion:
      en: Nothing was changed. Correct that and try again.
      zh: 未做任何更改。请修正后重试。
  plugin_fetch_failed:
    code: PluginInstallFailed
    message:
      en: 'Cannot fetch the plugin: {{ cause }}'
      zh: 无法获取插件：{{ cause }}
    suggestion:
      en: >-
        Check git, the URL, the ref and the directory. Redirects and passwords are not used; for a private repository
        use ssh or a clone.
      zh: 请检查 git、地址、引用和目录。不会跟随重定向，也不会使用密码；私有仓库请使用 ssh 或本地克隆。
  plugin_not_from_git:
    code: PluginInstallFailed
    message:
      en: Provider {{ provider }} did not come from git
      zh: 提供方 {{ provider }} 不是从 git 安装的
    suggestion:
      en: Install it again with 'abx provider install --force'.
      zh: 请用“abx provider install --force”重新安装。
  plugin_store_failed:
    code: PluginInstallFailed
    message:
      en: 'Cannot change {{ path }}: {{ cause }}'
      zh: 无法修改 {{ path }}：{{ cause }}
    suggestion:
      en: Check its permissions and the free space, and try again.
      zh: 请检查权限和剩余空间后重试。
  receipt_unreadable:
    code: PluginInstallFailed
    message:
      en: 'Cannot read {{ path }}: {{ cause }}'
      zh: 无法读取 {{ path }}：{{ cause }}
    suggestion:
      en: Install it again with --force, or run 'abx provider uninstall {{ provider }}'.
      zh: 请加上 --force 重新安装，或运行“abx provider uninstall {{ provider }}”。
  plugin_changed:
    code: PluginDigestMismatch
    message:
      en: The files of provider {{ provider }} have changed since it was installed ({{ found }})
      zh: 提供方 {{ provider }} 的文件在安装后被改动过（{{ found }}）
    suggestion:
      en: 'It was not started. To restore it, run: abx provider install --force {{ source }}'
      zh: 未启动该插件。如需恢复，请运行：abx provider install --force {{ source }}
  plugin_digest_differs:
    code: PluginDigestMismatch
    message:
      en: The digest of these files is {{ found }}, not the one given
      zh: 这些文件的摘要是 {{ found }}，与给定的不符
    suggestion:
      en: Nothing was installed. Check the source and --sha256.
      zh: 未安装任何内容。请检查来源和 --sha256。
  plugin_consent_needed:
    code: PluginConsentMissing
    message:
      en: This needs your confirmation
      zh: 此操作需要确认
    suggestion:
      en: Answer yes at a terminal, or add --yes. --link always needs --yes.
      zh: 请在终端中确认，或加上 --yes；使用 --link 时必须加上 --yes。
  plugin_unpinned:
    code: PluginConsentMissing
    message:
      en: A branch or a tag can change later, so installing one needs confirmation
      zh: 分支或标签的内容日后可能变化，安装前需要确认
    suggestion:
      en: Pin it with --ref {{ commit }}, or add --allow-unpinned.
      zh: 请用 --ref {{ commit }} 固定版本，或加上 --allow-unpinned。
  plugin_transport_insecure:
    code: PluginConsentMissing
    message:
      en: '{{ scheme }}:// does not prove where the files come from'
      zh: '{{ scheme }}:// 无法证明文件的来源'
    suggestion:
      en: Use https:// or ssh://, or add --allow-insecure-transport.
      zh: 请使用 https:// 或 ssh://，或加上 --allow-insecure-transport。
  plugin_source_refused:
    code: PluginConsentMissing
    message:
      en: 'That source is refused: {{ problem }}'
      zh: 该来源被拒绝：{{ problem }}
    suggestion:
      en: Give a directory, owner/repo, https://host/path, ssh://host/path or user@host:path.
      zh: 请给出目录、owner/repo、https://host/path、ssh://host/path 或 user@host:path。
  plugin_incompatible:
    code: PluginIncompatible
    message:
      en: 'Plugin {{ provider }} cannot run here: {{ problem }}'
      zh: 插件 {{ provider }} 无法在此运行：{{ problem }}
    suggestion:
      en: Upgrade abx, or install another version of the plugin with --ref.
      zh: 请升级 abx，或用 --ref 安装该插件的其他版本。
  plugin_needs_javascript:
    code: PluginIncompatible
    message:
      en: >-
        Plugin {{ provider }} does not serve EPP/1 when it is started as 'node {{ entry }}', and abx cannot import it:
        {{ cause }}
      zh: 插件 {{ provider }} 以“node {{ entry }}”启动时不提供 EPP/1，而 abx 无法导入它：{{ cause }}
    suggestion:
      en: For E2B, CubeSandbox or another compatible service, use '--provider e2b-api'.
      zh: 对于 E2B、CubeSandbox 或其他兼容服务，请使用“--provider e2b-api”。
  plugin_manifest_missing:
    code: PluginManifestInvalid
    message:
      en: '{{ source }} has no abx-provider.toml'
      zh: '{{ source }} 中没有 abx-provider.toml'
    suggestion:
      en: Name the plugin's own directory, as in owner/repo//subdir.
      zh: 请指定插件所在的目录，例如 owner/repo//subdir。
  plugin_manifest_invalid:
    code: PluginManifestInvalid
    message:
      en: 'Cannot use abx-provider.toml: {{ problem }}'
      zh: 无法使用 abx-provider.toml：{{ problem }}
    suggestion:
      en: docs/writing-a-plugin.md has the rules.
      zh: 规则见 docs/writing-a-plugin.md。
  plugin_link_broken:
    code: PluginManifestInvalid
    message:
      en: Provider {{ provider }} is linked to {{ path }}, which is gone
      zh: 提供方 {{ provider }} 链接到的 {{ path }} 已不存在
    suggestion:
      en: Link it again with 'abx provider install DIR --link --force --yes'.
      zh: 请用“abx provider install DIR --link --force --yes”重新链接。
  plugin_broke_protocol:
    code: PluginBrokeProtocol
    message:
      en: 'Provider {{ provider }} broke the protocol: {{ reason }}'
      zh: 提供方 {{ provider }} 违反了协议：{{ reason }}
    suggestion:
      en: "'abx provider doctor {{ provider }}' checks it, and --verbose shows each call."
      zh: 可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。
  plugin_did_not_start:
    code: PluginDied
    message:
      en: 'Provider {{ provider }} did not start: {{ reason }}'
      zh: 提供方 {{ provider }} 未能启动：{{ reason }}
    suggestion:
      en: Install the program that 'abx provider info {{ provider }}' names under Runtime.
      zh: 请安装“abx provider info {{ provider }}”中“运行方式”所指的程序。
  plugin_died:
    code: PluginDied
    message:
      en: 'Provider {{ provider }} ended unexpectedly: {{ reason }}'
      zh: 提供方 {{ provider }} 意外退出：{{ reason }}
    suggestion:
      en: "'abx provider doctor {{ provider }}' checks it, and --verbose shows each call."
      zh: 可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。
  plugin_timed_out:
    code: PluginTimedOut
    message:
      en: Provider {{ provider }} did not answer {{ method }} within {{ seconds }} s
      zh: 提供方 {{ provider }} 在 {{ seconds }} 秒内没有响应 {{ method }}
    suggestion:
      en: "'abx provider doctor {{ provider }}' checks it, and --verbose shows each call."
      zh: 可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。
  plugin_gave_up:
    code: PluginTimedOut
    message:
      en: 'Provider {{ provider }} timed out: {{ reason }}'
      zh: 提供方 {{ provider }} 超时：{{ reason }}
    suggestion:
      en: "'abx provider doctor {{ provider }}' checks it, and --verbose shows each call."
      zh: 可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。

messages:
  plugin_installed:
    en: Installed {{ provider }} {{ version }}. Use it with --provider {{ provider }}.
    zh: 已安装 {{ provider }} {{ version }}。可通过 --provider {{ provider }} 使用。
  plugin_removed:
    en: Removed {{ provider }}.
    zh: 已卸载 {{ provider }}。
  confirm_install:
    en: Install {{ provider }}?
    zh: 安装 {{ provider }}？
  confirm_uninstall:
    en: Remove {{ provider }}? Its data and settings are kept.
    zh: 卸载 {{ provider }}？其数据和配置会保留。
  confirm_purge:
    en: Remove {{ provider }}, with its data and settings?
    zh: 卸载 {{ provider }} 并删除其数据和配置？
  consent_labels:
    en: Provider|Source|Digest|Runs|Features|Security|Config|Inherit|Trust|Changes
    zh: 提供方|来源|摘要|运行方式|功能|安全声明|配置项|继承|信任级别|变化
  marked_secret:
    en: '{{ key }} (secret)'
    zh: '{{ key }}（密钥）'
  inherit_warning:
    en: '{{ keys }} (your own values, credentials too, go to this plugin)'
    zh: '{{ keys }}（您的这些配置，包括凭据，都会交给该插件）'
  plugin_has_your_rights:
    en: A plugin runs with all your rights. What it says under Security is not enforced.
    zh: 插件以您的全部权限运行。其安全声明不会被强制执行。
  no_settings:
    en: This provider has no settings.
    zh: 该提供方没有配置项。
  nothing_changed:
    en: Nothing was changed.
    zh: 未做任何更改。
  not_declared:
    en: '{{ feature }} is not declared'
    zh: 未声明 {{ feature }}
  refused_before_sending:
    en: abx never asks a remote service for a feature that it does not declare
    zh: abx 不会向远程服务请求其未声明的功能
  needs_python:
    en: the template has no python3 to listen with
    zh: 模板中没有可用于监听端口的 python3
  case_differs:
    en: '{{ what }}: got {{ found }}, expected {{ wanted }}'
    zh: '{{ what }}：实际为 {{ found }}，应为 {{ wanted }}'
  not_a_web_url:
    en: the URL is not an http:// or https:// one
    zh: 该 URL 不是 http:// 或 https:// 地址
  is_a_link:
    en: '{{ name }} is not a regular file'
    zh: '{{ name }} 不是普通文件'
  id_changed:
    en: it should be {{ old }}, but its id is {{ new }}
    zh: 其 ID 是 {{ new }}，而不是 {{ old }}
  breaks_rule:
    en: '{{ key }} is missing or not allowed'
    zh: '{{ key }} 缺失或不被允许'
  other_protocol:
    en: it speaks '{{ protocol }}'
    zh: 它使用的协议是“{{ protocol }}”
  needs_version:
    en: it needs abx '{{ wanted }}', and this is {{ version }}
    zh: 它需要 abx“{{ wanted }}”，而当前版本为 {{ version }}
  plugin_too_large:
    en: a plugin may have {{ files }} files of {{ each }} MiB each and {{ all }} MiB in all; {{ path }} is beyond that
    zh: 插件最多可有 {{ files }} 个文件，每个 {{ each }} MiB，总计 {{ all }} MiB；{{ path }} 超出了限制
  path_refused:
    en: the path '{{ path }}' is reserved, or would not mean the same on every system
    zh: 路径“{{ path }}”是保留名称，或在不同系统上含义不同
  no_such_directory:
    en: '{{ path }} is not a directory'
    zh: '{{ path }} 不是目录'
  given_twice:
    en: the source and {{ option }} disagree
    zh: 来源与 {{ option }} 不一致
  ref_needs_git:
    en: --ref needs a git source
    zh: --ref 只能用于 git 来源
  bad_ref_or_subdir:
    en: the ref is not a branch, a tag or a commit, or the directory has . or .. in it
    zh: ref 不是分支、标签或提交，或目录中含有 . 或 ..
  not_a_git_url:
    en: it is not a git URL
    zh: 它不是 git 地址
  credentials_in_url:
    en: it has credentials in it
    zh: 其中含有凭据
  answer_malformed:
    en: '{{ method }} is malformed: {{ problem }}'
    zh: '{{ method }} 格式有误：{{ problem }}'
  closed_its_output:
    en: it closed its output
    zh: 它关闭了标准输出
  line_not_json:
    en: 'a line is not a JSON object: {{ start }}'
    zh: 有一行不是 JSON 对象：{{ start }}
  other_sandbox:
    en: it answered about another sandbox
    zh: 它返回的是另一个沙箱
  already_there:
    en: '{{ path }} already exists'
    zh: '{{ path }} 已存在'
  terminal_options:
    en: a user, a directory or variables for a terminal
    zh: 为终端指定用户、目录或环境变量
