# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about sandboxes, their commands and their ports.
errors:
  autoresume_needs_pause:
    code: Usage
    message:
      en: --lifecycle.autoresume requires --lifecycle.ontimeout pause
      zh: --lifecycle.autoresume 必须与 --lifecycle.ontimeout pause 一起使用
    suggestion:
      en: Add that option, or drop --lifecycle.autoresume.
      zh: 请加上该选项，或去掉 --lifecycle.autoresume。
  terminal_needed:
    code: Usage
    message:
      en: This command opens a terminal, but its input or output is not one
      zh: 该命令需要终端，但当前的输入或输出不是终端
    suggestion:
      en: In a script, use 'abx create --detach' and 'abx exec'.
      zh: 在脚本中请使用“abx create --detach”和“abx exec”。
  argument_given_twice:
    code: Usage
    message:
      en: "'{{ name }}' is given by both --arg and --json-args"
      zh: “{{ name }}”同时出现在 --arg 和 --json-args 中
    suggestion:
      en: Give it once.
      zh: 请只提供一次。
  name_ambiguous:
    code: Usage
    message:
      en: 'Several sandboxes are named {{ name }}: {{ ids }}'
      zh: 有多个沙箱名为 {{ name }}：{{ ids }}
    suggestion:
      en: Give an id, or remove the others with 'abx kill ID'.
      zh: 请改用 ID，或用“abx kill ID”终止多余的沙箱。
  name_has_other_rules:
    code: Usage
    message:
      en: Sandbox {{ name }} exists, with other network rules
      zh: 沙箱 {{ name }} 已存在，但网络规则不同
    suggestion:
      en: See and change them with 'abx network', choose another name, or remove it first with 'abx kill'.
      zh: 请用“abx network”查看和修改规则、换一个名称，或先用“abx kill”终止它。
  server_token_needed:
    code: SandboxAccessDenied
    message:
      en: The sandbox's command server asks for a token of its own
      zh: 沙箱的命令服务要求使用它自己的令牌
    suggestion:
      en: Export ABX_SERVER_TOKEN with the value that it has in the sandbox.
      zh: 请导出 ABX_SERVER_TOKEN，其值应与沙箱内的一致。
  fork_failed:
    code: CreateFailed
    message:
      en: 'Fork {{ index }} of {{ sandbox }} failed: {{ reason }}'
      zh: '{{ sandbox }} 的第 {{ index }} 个副本创建失败：{{ reason }}'
    suggestion:
      en: The forks whose ids were printed are running.
      zh: 已输出 ID 的副本正在运行。
  snapshot_not_found:
    code: TemplateNotFound
    message:
      en: Snapshot {{ snapshot }} wasn't found
      zh: 找不到快照 {{ snapshot }}
    suggestion:
      en: "'abx sandbox snapshot list' shows your snapshots."
      zh: “abx sandbox snapshot list”会列出现有的快照。
  input_lost:
    code: CommandResultUnknown
    message:
      en: 'Standard input could not be delivered, so the command was stopped: {{ cause }}'
      zh: 标准输入未能送达，已停止该命令：{{ cause }}
    suggestion:
      en: Input is never sent twice. Run the command again.
      zh: 输入不会重复发送。请重新运行该命令。
  script_failed:
    code: CommandResultUnknown
    message:
      en: 'The sandbox reported: {{ reason }}'
      zh: 沙箱报告：{{ reason }}
    suggestion:
      en: Check the arguments, or inspect the sandbox with 'abx exec'.
      zh: 请检查参数，或用“abx exec”自行查看。
  named_command_not_found:
    code: NamedCommandNotFound
    message:
      en: 'CommandNotFoundError: {{ reason }}'
      zh: CommandNotFoundError：{{ reason }}
    suggestion:
      en: "'abx sandbox command list' shows the commands and their arguments. To run a program, use 'abx shell'."
      zh: “abx sandbox command list”会列出各个命令及其参数。要运行程序，请使用“abx shell”。
  process_not_found:
    code: ProcessNotFound
    message:
      en: Process {{ pid }} was not found
      zh: 找不到进程 {{ pid }}
    suggestion:
      en: "'abx sandbox process list' shows the processes that can be signalled."
      zh: “abx sandbox process list”会列出可以发送信号的进程。
  no_command_server:
    code: CannotConnect
    message:
      en: No SandboxServer reachable on port {{ port }} of sandbox {{ sandbox }}
      zh: 无法连接沙箱 {{ sandbox }} 的 {{ port }} 端口上的 SandboxServer
    suggestion:
      en: If you have just started the server, try again in a moment. Otherwise use a template that starts agent-sandbox-server, or name its port with --server-port. To run a program, use 'abx shell'.
      zh: 如果服务刚刚启动，请稍后重试。否则请使用会启动 agent-sandbox-server 的模板，或用 --server-port 指定其端口。要运行程序，请使用“abx shell”。
  nothing_listens:
    code: CannotConnect
    message:
      en: Nothing listens on port {{ port }} of sandbox {{ sandbox }}
      zh: 沙箱 {{ sandbox }} 的 {{ port }} 端口没有程序监听
    suggestion:
      en: Start the server with 'abx job start'.
      zh: 请用“abx job start”启动服务。
  stream_silent:
    code: ConnectionBroke
    message:
      en: nothing arrived for {{ seconds }} s
      zh: '{{ seconds }} 秒内没有收到任何数据'
    suggestion:
      en: Check the network and try again.
      zh: 请检查网络后重试。
  stdin_not_carried:
    code: Unsupported
    message:
      en: This provider cannot carry a command's standard input
      zh: 该提供方无法传递命令的标准输入
    suggestion:
      en: Upload it as a file, or add < /dev/null if the command needs none.
      zh: 请将其作为文件上传；如果命令不需要输入，请加上 < /dev/null。
  no_url:
    code: Unsupported
    message:
      en: Sandbox {{ sandbox }} has no URL for port {{ port }}
      zh: 沙箱 {{ sandbox }} 的 {{ port }} 端口没有 URL
    suggestion:
      en: Use 'abx forward {{ sandbox }} {{ port }}'.
      zh: 请使用“abx forward {{ sandbox }} {{ port }}”。
  rules_not_confirmed:
    code: Unsupported
    message:
      en: Provider {{ provider }} did not confirm the network rules
      zh: 提供方 {{ provider }} 未确认网络规则已生效
    suggestion:
      en: The sandbox was removed. Choose another provider, or leave the rules out.
      zh: 沙箱已删除。请换用其他提供方，或去掉网络规则。

messages:
  option_after_id:
    en: "'{{ word }}' is taken as the command. Options of abx go before the sandbox id."
    zh: “{{ word }}”被当作命令执行。abx 的选项必须写在沙箱 ID 之前。
  script_complained:
    en: 'The result may be incomplete: {{ complaint }}'
    zh: 结果可能不完整：{{ complaint }}
  session_options_unused:
    en: --user and --cwd apply to a terminal, so they have no effect with --detach.
    zh: --user 和 --cwd 只作用于终端，与 --detach 一起使用时无效。
  stdin_unsupported:
    en: |-
      e2b: Warning: Piped stdin is not supported by this sandbox version.
      e2b: Rebuild your template to pick up the latest sandbox version.
      e2b: Ignoring piped stdin.
    zh: |-
      e2b: 警告：此沙箱版本不支持通过管道传入标准输入。
      e2b: 请重新构建模板以获得最新的沙箱版本。
      e2b: 已忽略管道输入。
  waiting_for_stdin:
    en: Waiting for standard input to end. Add < /dev/null if the command needs none.
    zh: 正在等待标准输入结束。如果命令不需要输入，请加上 < /dev/null。
  renewal_failed:
    en: 'Could not extend the life of sandbox {{ sandbox }}: {{ cause }}'
    zh: 无法延长沙箱 {{ sandbox }} 的存活时间：{{ cause }}
  keys_lost:
    en: 'Some keystrokes were not delivered: {{ cause }}'
    zh: 部分按键未能送达：{{ cause }}
  terminal_killed:
    en: Terminal session was killed by user
    zh: 终端会话已被用户终止
  capabilities_assumed:
    en: No manifest of template {{ template }} is installed, so these are the default capabilities.
    zh: 未安装模板 {{ template }} 的清单，因此显示的是默认能力。
  stdin_left_unread:
    en: The command got no input, since this provider cannot carry any. Add < /dev/null if it needs none.
    zh: 该提供方无法传递标准输入，命令没有收到任何输入。如果不需要输入，请加上 < /dev/null。
  stopped_after:
    en: The command was stopped after {{ seconds }} s.
    zh: 命令已在 {{ seconds }} 秒后被终止。
  up_options_unused:
    en: Sandbox {{ name }} exists, and keeps its own template, variables and metadata.
    zh: 沙箱 {{ name }} 已存在，其模板、环境变量和元数据保持不变。
  url_needs_headers:
    en: A request to it needs the headers {{ names }}, which 'abx serve' adds for you.
    zh: 访问该 URL 需要请求头 {{ names }}，“abx serve”会自动添加。
  choose_local_port:
    en: Choose another local port, as in 0:{{ port }} for any free one.
    zh: 请换一个本机端口，例如 0:{{ port }} 表示任选空闲端口。
  not_in_braces:
    en: it does not begin with a brace
    zh: 不是以花括号开头
  exit_status:
    en: exit status {{ status }}
    zh: 退出状态 {{ status }}
  not_a_network_rule:
    en: give a host name, *.domain, an address or a CIDR range, with no scheme; it may end in :PORT
    zh: 请给出域名、*.域名、IP 地址或 CIDR 网段，不带协议；末尾可以加 :端口
  only_addresses_denied:
    en: denyOut takes only addresses and CIDR ranges
    zh: denyOut 只接受 IP 地址和 CIDR 网段
  not_a_sandbox_name:
    en: use up to 63 letters, digits, - and _. A name that starts with sbx- or has a long run of letters and digits would look like an id
    zh: 请使用不超过 63 个字母、数字、- 和 _，且不要以 sbx- 开头或含有一长串字母和数字，以免形似 ID
  not_ports:
    en: write a port, or two with a colon between them
    zh: 请写一个端口，或用冒号分隔的两个端口
  sandboxes_exist:
    en: "These sandboxes were created, and 'abx kill' removes them: {{ ids }}."
    zh: 以下沙箱已经创建，可用“abx kill”删除：{{ ids }}。
  name_not_listed:
    en: The service does not list sandbox {{ id }} yet. Use that id until the name {{ name }} works.
    zh: 服务的列表中还没有沙箱 {{ id }}。在名称 {{ name }} 生效之前，请使用该 ID。
  not_a_json_object:
    en: "it is not a JSON object like '{\"x\": 1}', in single quotes ({{ problem }})"
    zh: "它不是形如 '{\"x\": 1}' 的 JSON 对象，请加上单引号（{{ problem }}）"
