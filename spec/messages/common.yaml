# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about checked values, and in several areas alike.
errors:
  system_failure:
    code: General
    message:
      en: 'The operating system refused a request: {{ cause }}'
      zh: 操作系统拒绝了请求：{{ cause }}
    suggestion:
      en: Check the limits on memory, processes and open files (ulimit -a).
      zh: 请检查内存、进程数和打开文件数的限制（ulimit -a）。
  display_failed:
    code: General
    message:
      en: 'Cannot display the result: {{ cause }}'
      zh: 无法显示结果：{{ cause }}
    suggestion:
      en: Add --json to see it as data.
      zh: 可加上 --json 查看原始数据。
  confirmation_needed:
    code: Usage
    message:
      en: This command needs confirmation
      zh: 该操作需要确认，但未得到答复
    suggestion:
      en: Add --yes to go ahead without being asked.
      zh: 加上 --yes 可跳过确认。
  invalid_key_value:
    code: Usage
    message:
      en: 'Invalid value for {{ key }}: {{ problem }}'
      zh: '{{ key }} 的值无效：{{ problem }}'
    suggestion:
      en: Nothing was changed. Give another value.
      zh: 未做任何更改。请换一个值。
  nobody_to_ask:
    code: Usage
    message:
      en: Missing argument {{ option }}, and abx cannot ask without a terminal
      zh: 缺少参数 {{ option }}，且当前没有可交互的终端
    suggestion:
      en: Give {{ option }}; --help lists its values.
      zh: 请提供 {{ option }}；--help 会列出可选值。
  local_path_missing:
    code: Usage
    message:
      en: Path '{{ path }}' does not exist
      zh: 路径“{{ path }}”不存在
    suggestion:
      en: Check the spelling and the current directory.
      zh: 请检查拼写和当前目录。
  untrusted_endpoint:
    code: InvalidSetting
    message:
      en: ./.env points abx at {{ host }}, but {{ secret }} comes from {{ place }}, so it was not sent
      zh: ./.env 将 abx 指向 {{ host }}，但 {{ secret }} 来自“{{ place }}”，因此未发送
    suggestion:
      en: >-
        If you trust that host, export the same setting in your shell. Or give it its own key, such as E2B_API_KEY, in
        ./.env.
      zh: 如果信任该主机，请在 shell 中导出同样的设置，或将它自己的密钥（例如 E2B_API_KEY）写入 ./.env。
  template_not_found:
    code: TemplateNotFound
    message:
      en: Template {{ template }} wasn't found
      zh: 找不到模板 {{ template }}
    suggestion:
      en: Check the name, and on Alibaba Cloud the region. 'abx template list' and 'abx sandbox snapshot list' show what you have.
      zh: 请检查名称；在阿里云上还需检查地域。“abx template list”和“abx sandbox snapshot list”会列出现有的模板和快照。
  sandbox_not_found:
    code: SandboxNotFound
    message:
      en: Sandbox {{ sandbox }} wasn't found
      zh: 找不到沙箱 {{ sandbox }}
    suggestion:
      en: It may have reached its timeout. 'abx list' shows the running sandboxes.
      zh: 它可能已经超时。“abx list”会列出正在运行的沙箱。
  sandbox_paused:
    code: SandboxPaused
    message:
      en: Sandbox {{ sandbox }} is paused
      zh: 沙箱 {{ sandbox }} 已暂停
    suggestion:
      en: Wake it with 'abx sandbox resume {{ sandbox }}'.
      zh: 可用“abx sandbox resume {{ sandbox }}”恢复。
  request_timed_out:
    code: Timeout
    message:
      en: '{{ host }} did not answer within {{ seconds }} s'
      zh: '{{ host }} 在 {{ seconds }} 秒内没有响应'
    suggestion:
      en: Try again, or allow more time with ABX_HTTP_TIMEOUT.
      zh: 请重试，或通过 ABX_HTTP_TIMEOUT 延长等待时间。
  local_file_failed:
    code: FileFailed
    message:
      en: 'Cannot use {{ path }}: {{ cause }}'
      zh: 无法操作 {{ path }}：{{ cause }}
    suggestion:
      en: Check the path, its permissions and the free space.
      zh: 请检查路径、权限和剩余空间。
  remote_path_missing:
    code: FileNotFound
    message:
      en: '{{ path }} was not found in the sandbox'
      zh: 沙箱中找不到 {{ path }}
    suggestion:
      en: A relative path starts at the user's home directory.
      zh: 相对路径以用户的主目录为起点。
  malformed_reply:
    code: ServiceFailed
    message:
      en: "The service's reply cannot be understood: {{ cause }}"
      zh: 无法解析服务的响应：{{ cause }}
    suggestion:
      en: Check E2B_API_URL or api_url, and any proxy or login portal on the way.
      zh: 请检查 E2B_API_URL 或 api_url，以及途经的代理或登录门户。
  stream_ended_early:
    code: ConnectionBroke
    message:
      en: the stream ended early
      zh: 数据流提前结束
    suggestion:
      en: Check the network and try again.
      zh: 请检查网络后重试。
  provider_setting_invalid:
    code: ProviderSettingInvalid
    message:
      en: '{{ name }} in {{ place }} is invalid: {{ problem }}'
      zh: '{{ name }} 无效（{{ place }}）：{{ problem }}'
    suggestion:
      en: Correct it there. 'abx provider config list' shows the settings and their types.
      zh: 请在该处更正。“abx provider config list”会列出各配置项及其类型。
  feature_missing:
    code: Unsupported
    message:
      en: Provider {{ provider }} does not support {{ feature }}
      zh: 提供方 {{ provider }} 不支持 {{ feature }}
    suggestion:
      en: Choose another with --provider.
      zh: 请用 --provider 选择其他提供方。

messages:
  removal_failed:
    en: 'Could not remove sandbox {{ sandbox }}, which will end at its timeout: {{ cause }}'
    zh: 无法删除沙箱 {{ sandbox }}，它将在超时后自行结束：{{ cause }}
  malformed_listing:
    en: the listing is malformed
    zh: 列表格式有误
  place_environment:
    en: the environment
    zh: 环境变量
  place_option:
    en: the command line
    zh: 命令行
  place_line:
    en: '{{ path }}, line {{ line }}'
    zh: '{{ path }} 第 {{ line }} 行'
  no_reason:
    en: no reason given
    zh: 未说明原因
  pages_repeat:
    en: the service keeps sending more pages
    zh: 分页无法结束
  larger_than:
    en: it is larger than {{ limit }}
    zh: 大小超过 {{ limit }}
  not_text:
    en: it is not UTF-8 text
    zh: 不是 UTF-8 文本
  not_empty:
    en: it is empty
    zh: 不能为空
  not_one_of:
    en: "'{{ value }}' is not one of {{ choices }}"
    zh: “{{ value }}”不是以下之一：{{ choices }}
  not_a_number:
    en: Invalid numeric value '{{ value }}'
    zh: “{{ value }}”不是有效的数字
  below_minimum:
    en: it must be at least {{ min }}
    zh: 不能小于 {{ min }}
  above_maximum:
    en: it must be at most {{ max }}
    zh: 不能大于 {{ max }}
  not_a_time:
    en: "'{{ value }}' is not a time like 2026-01-02T03:04:05Z"
    zh: “{{ value }}”不是形如 2026-01-02T03:04:05Z 的时间
  not_a_filter:
    en: write key=value pairs separated by commas, with each key once and no empty key or value
    zh: 请写成以逗号分隔的 key=value，键不能重复，等号两侧不能为空
  not_a_sandbox_id:
    en: "'{{ value }}' is not a sandbox id, which has 1 to 128 letters, digits, - or _"
    zh: “{{ value }}”不是沙箱 ID（应为 1 至 128 个字母、数字、- 或 _）
  not_a_template:
    en: "'{{ value }}' cannot name a template"
    zh: “{{ value }}”不能作为模板名称
  not_a_host:
    en: "'{{ value }}' is not a host name; leave out https:// and any path"
    zh: “{{ value }}”不是主机名；请去掉 https:// 和路径
  not_header_text:
    en: it has characters that an HTTP header cannot carry
    zh: 含有 HTTP 请求头无法携带的字符
  no_answer_in:
    en: no answer in {{ seconds }} s
    zh: '{{ seconds }} 秒内没有响应'
