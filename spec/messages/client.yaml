# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about requests to a service.
errors:
  forbidden:
    code: AccessDenied
    message:
      en: '{{ host }} denied access: {{ reason }}'
      zh: '{{ host }} 拒绝访问：{{ reason }}'
    suggestion:
      en: Check that this API key may use this sandbox and this feature.
      zh: 请确认该 API 密钥有权使用此沙箱和此功能。
  token_rejected:
    code: AccessDenied
    message:
      en: '{{ host }} refused the token (401)'
      zh: '{{ host }} 拒绝了该令牌（401）'
    suggestion:
      en: Renew GITHUB_TOKEN or github_token, or remove it with 'abx config delete github_token'.
      zh: 请更新 GITHUB_TOKEN 或 github_token，或用“abx config delete github_token”删除它。
  no_api_key:
    code: ApiKeyRejected
    message:
      en: No authentication credentials
      zh: 没有认证凭据
    suggestion:
      en: Run 'abx config init' or set E2B_API_KEY. To work on this machine with no account, add '--provider local'.
      zh: 请运行“abx config init”或设置 E2B_API_KEY。若想无需账号在本机运行，请加上“--provider local”。
  key_rejected:
    code: ApiKeyRejected
    message:
      en: '{{ host }} refused the API key (401): {{ reason }}'
      zh: '{{ host }} 拒绝了该 API 密钥（401）：{{ reason }}'
    suggestion:
      en: Check E2B_API_KEY or sandbox_api_key. An Alibaba Cloud key works only in its own region.
      zh: 请检查 E2B_API_KEY 或 sandbox_api_key。阿里云的密钥只在其所属地域有效。
  plugin_key_missing:
    code: ApiKeyRejected
    message:
      en: Provider {{ provider }} has no API key
      zh: 提供方 {{ provider }} 没有 API 密钥
    suggestion:
      en: Run 'abx provider config {{ provider }} init'.
      zh: 请运行“abx provider config {{ provider }} init”。
  sandbox_denied:
    code: SandboxAccessDenied
    message:
      en: 'The sandbox refused the request: {{ reason }}'
      zh: 沙箱拒绝了请求：{{ reason }}
    suggestion:
      en: If you named a user, check that it is in the sandbox's /etc/passwd.
      zh: 如果指定了用户，请确认它存在于沙箱的 /etc/passwd 中。
  access_key_rejected:
    code: CredentialsRejected
    message:
      en: '{{ host }} refused the AccessKey: {{ reason }}'
      zh: '{{ host }} 拒绝了该 AccessKey：{{ reason }}'
    suggestion:
      en: Check the key, its RAM permissions, any STS token, and this machine's clock.
      zh: 请检查 AccessKey、其 RAM 权限、STS 令牌以及本机时钟。
  rate_limited:
    code: RateLimited
    message:
      en: '{{ host }} is limiting requests (429): {{ reason }}'
      zh: '{{ host }} 正在限制请求（429）：{{ reason }}'
    suggestion:
      en: Try again later, or kill sandboxes that you no longer need.
      zh: 请稍后重试，或终止不再需要的沙箱。
  command_lost:
    code: CommandResultUnknown
    message:
      en: 'Lost the command (pid {{ pid }}), so its exit status is unknown: {{ cause }}'
      zh: 与命令（pid {{ pid }}）的连接已丢失，无法得知其退出状态：{{ cause }}
    suggestion:
      en: It may still be running. Check its effects before you run it again.
      zh: 它可能仍在运行。再次运行前请先检查其结果。
  start_unconfirmed:
    code: CommandResultUnknown
    message:
      en: 'The sandbox did not confirm that the command started: {{ cause }}'
      zh: 沙箱未确认命令已启动：{{ cause }}
    suggestion:
      en: It may be running. Check its effects before you run it again.
      zh: 它可能已在运行。再次运行前请先检查其结果。
  named_command_failed:
    code: NamedCommandFailed
    message:
      en: '{{ kind }}: {{ reason }}'
      zh: '{{ kind }}：{{ reason }}'
    suggestion:
      en: "'abx sandbox command list' shows the commands and their arguments."
      zh: “abx sandbox command list”会列出各个命令及其参数。
  envd_failed:
    code: SandboxRequestFailed
    message:
      en: 'The sandbox could not do that: {{ reason }}'
      zh: 沙箱无法执行该操作：{{ reason }}
    suggestion:
      en: Check the paths given, and that 'abx info' shows the sandbox running.
      zh: 请检查所给的路径，并用“abx info”确认沙箱正在运行。
  transfer_stalled:
    code: FileFailed
    message:
      en: The transfer of {{ path }} made no progress for {{ seconds }} s
      zh: '{{ path }} 的传输已有 {{ seconds }} 秒没有进展'
    suggestion:
      en: Try again, or allow more time with ABX_HTTP_TIMEOUT.
      zh: 请重试，或通过 ABX_HTTP_TIMEOUT 延长等待时间。
  remote_path_denied:
    code: FileAccessDenied
    message:
      en: 'No permission for {{ path }} in the sandbox: {{ reason }}'
      zh: 无权访问沙箱中的 {{ path }}：{{ reason }}
    suggestion:
      en: Choose a path that can be written to, such as the user's home.
      zh: 请换一个可写的路径，例如用户的主目录。
  service_failed:
    code: ServiceFailed
    message:
      en: '{{ host }} answered {{ status }}: {{ reason }}'
      zh: '{{ host }} 返回 {{ status }}：{{ reason }}'
    suggestion:
      en: Try again later; --verbose shows each request.
      zh: 请稍后重试；--verbose 会显示每个请求。
  request_refused:
    code: ServiceFailed
    message:
      en: '{{ host }} refused the request ({{ status }}): {{ reason }}'
      zh: '{{ host }} 拒绝了请求（{{ status }}）：{{ reason }}'
    suggestion:
      en: Check the arguments and api_url; --verbose shows each request.
      zh: 请检查参数和 api_url；--verbose 会显示每个请求。
  not_the_api:
    code: ServiceFailed
    message:
      en: '{{ host }} answered {{ status }} with a web page or a redirect, not with the sandbox API'
      zh: '{{ host }} 返回了网页或重定向（{{ status }}），而不是沙箱 API 的响应'
    suggestion:
      en: Check E2B_API_URL or api_url, and any proxy or login portal on the way.
      zh: 请检查 E2B_API_URL 或 api_url，以及途经的代理或登录门户。
  download_rate_limited:
    code: ServiceFailed
    message:
      en: GitHub's rate limit stopped the download of {{ source }}
      zh: 下载 {{ source }} 时达到了 GitHub 的速率上限
    suggestion:
      en: >-
        Make a token (public repositories need no permissions; 90 days is a good expiry) at
        https://github.com/settings/personal-access-tokens/new?name=abx-template-token&description=Read-only+access+for+abx+template+installs&expires_in=90&contents=read
        and store it with 'abx config set github_token' in a terminal, or give CI the secret GITHUB_TOKEN. --token works
        too, but shows in the shell's history. Or name a mirror with --index-url or --registry-url.
      zh: 请在 https://github.com/settings/personal-access-tokens/new?name=abx-template-token&description=Read-only+access+for+abx+template+installs&expires_in=90&contents=read 创建令牌（公开仓库无需任何权限，建议有效期 90 天），然后在终端中用“abx config set github_token”保存，或在 CI 中注入密钥 GITHUB_TOKEN。也可以使用 --token，但它会留在 shell 历史中。还可以用 --index-url 或 --registry-url 指定镜像站。
  cannot_connect:
    code: CannotConnect
    message:
      en: 'Cannot connect to {{ host }}: {{ cause }}'
      zh: 无法连接 {{ host }}：{{ cause }}
    suggestion:
      en: Check the network, the region or E2B_API_URL, and HTTPS_PROXY.
      zh: 请检查网络、地域或 E2B_API_URL，以及 HTTPS_PROXY。
  untrusted_certificate:
    code: CannotConnect
    message:
      en: 'Cannot trust the certificate of {{ host }}: {{ cause }}'
      zh: 无法信任 {{ host }} 的证书：{{ cause }}
    suggestion:
      en: For a private authority, name its PEM file in SSL_CERT_FILE.
      zh: 如果使用私有证书颁发机构，请用 SSL_CERT_FILE 指定其 PEM 文件。
  connection_broke:
    code: ConnectionBroke
    message:
      en: 'The connection to {{ host }} broke: {{ cause }}'
      zh: 与 {{ host }} 的连接中断：{{ cause }}
    suggestion:
      en: Check the network and try again.
      zh: 请检查网络后重试。
  feature_not_enabled:
    code: Unsupported
    message:
      en: 'The service has not enabled this feature for your account or template: {{ reason }}'
      zh: 服务尚未为您的账号或模板开通该功能：{{ reason }}
    suggestion:
      en: >-
        On Alibaba Cloud, pausing and snapshots are on an allowlist, and snapshots need a generation 2 template. Ask
        Alibaba Cloud support for access.
      zh: 在阿里云上，暂停和快照功能需要加入白名单，快照还需要第二代模板。请联系阿里云技术支持开通。
  sandbox_not_started:
    code: CannotConnect
    message:
      en: Sandbox {{ id }} was created, but did not answer within {{ seconds }} s
      zh: 沙箱 {{ id }} 已创建，但在 {{ seconds }} 秒内没有响应
    suggestion:
      en: Check its template's start command. A larger http_timeout makes abx wait longer.
      zh: 请检查模板的启动命令。调大 http_timeout 可以等待更久。
  request_too_large:
    code: ServiceFailed
    message:
      en: "{{ host }} refused a request as too large"
      zh: "{{ host }} 因请求过大而拒绝了请求"
    suggestion:
      en: >-
        Give abx the service's limit, as in 'abx config set request_limit_mb 32', and it sends larger uploads in parts.
      zh: 请告知 abx 该服务的上限，例如“abx config set request_limit_mb 32”，更大的上传会分片发送。
  parts_not_joined:
    code: FileFailed
    message:
      en: "Cannot join the uploaded parts of {{ path }}: {{ reason }}"
      zh: 无法合并 {{ path }} 的上传分片：{{ reason }}
    suggestion:
      en: The destination was not changed. Check the free space in the sandbox, and try again.
      zh: 目标文件未被修改。请检查沙箱的剩余空间后重试。
  resume_needs_reboot:
    code: ServiceFailed
    message:
      en: "The sandbox cannot be resumed with its memory: {{ reason }}"
      zh: 无法连同内存一起恢复该沙箱：{{ reason }}
    suggestion:
      en: "'abx sandbox reboot' starts it from its disk. Its files stay, and its processes are lost."
      zh: “abx sandbox reboot”可以从磁盘启动该沙箱：文件会保留，进程会丢失。
  generation_2_not_enabled:
    code: Unsupported
    message:
      en: "This account may not use generation 2 (MicroVM) on this service: {{ reason }}"
      zh: 该账号无权在此服务上使用第二代沙箱（MicroVM）：{{ reason }}
    suggestion:
      en: >-
        Use --provider alicloud-sandbox, where generation 2 is the default. Or give --generation 1, or ask Alibaba Cloud
        support to add the account to the allowlist.
      zh: 请改用 --provider alicloud-sandbox（默认使用第二代沙箱），或指定 --generation 1，或联系阿里云技术支持将账号加入白名单。

messages:
  project_chose_this_machine:
    en: ./.env chooses a provider that runs on this machine. Give --provider to choose for yourself.
    zh: ./.env 选择了在本机运行的提供方。可用 --provider 自行指定。
  retrying:
    en: '{{ cause }}; trying again in {{ seconds }} s'
    zh: '{{ cause }}；{{ seconds }} 秒后重试'
  not_sent_again:
    en: The request may have been carried out, so it was not sent again; check before you repeat it.
    zh: 该请求可能已被执行，因此没有重发；重复操作前请先确认。
  stream_reattaching:
    en: Lost the output of pid {{ pid }} ({{ cause }}). Reattaching; some output may be missing.
    zh: pid {{ pid }} 的输出流已中断（{{ cause }}）。正在重新连接，部分输出可能丢失。
  project_chose_plugin:
    en: ./.env chooses the plugin {{ provider }}. Give --provider to choose for yourself.
    zh: ./.env 选择了插件 {{ provider }}。如需自行选择，请指定 --provider。
  no_start_event:
    en: the stream does not begin with a start event
    zh: 数据流不是以 start 事件开始的
  unexpected_json:
    en: it is not the expected JSON (line {{ line }}, column {{ column }})
    zh: 不是预期的 JSON（第 {{ line }} 行第 {{ column }} 列）
  too_many_entries:
    en: it has more than {{ limit }} entries
    zh: 条目超过 {{ limit }} 个
  field_has_wrong_type:
    en: "`{{ field }}` has an unexpected type"
    zh: "`{{ field }}` 的类型不符合预期"
