# Error codes. Each case becomes a function in `abx::error` that takes its {{ placeholders }}.
# `exit` applies to project commands and to --json; a standard command otherwise exits 1.
E0000:
  exit: 1
  about: {en: General failure, zh: 一般错误}
  cases:
    system_failure:
      message: {en: 'The operating system refused a request: {{ cause }}', zh: '操作系统拒绝了请求：{{ cause }}'}
      suggestion: {en: 'Check the limits on memory, processes and open files (ulimit -a).', zh: 请检查内存、进程数和打开文件数的限制（ulimit -a）。}
    output_failed:
      message: {en: 'Cannot write the output: {{ cause }}', zh: '无法写入输出：{{ cause }}'}
      suggestion: {en: Check where the output goes and that there is room for it., zh: 请检查输出的去向以及剩余空间。}
    display_failed:
      message: {en: 'Cannot display the result: {{ cause }}', zh: '无法显示结果：{{ cause }}'}
      suggestion: {en: Add --json to see it as data., zh: 可加上 --json 查看原始数据。}
    aborted:
      message: {en: Aborted!, zh: 已中止！}
      suggestion: {en: Nothing was changed., zh: 未做任何更改。}
    interrupted:
      message: {en: 'Interrupted by signal {{ signal }}', zh: '被信号 {{ signal }} 中断'}
      suggestion: {en: Work that had begun may be unfinished., zh: 已经开始的操作可能尚未完成。}
    file_in_the_way:
      message: {en: '{{ path }} already exists, so nothing was written', zh: '{{ path }} 已存在，未写入任何文件'}
      suggestion: {en: 'Choose another directory, or add --force to replace it.', zh: 请换一个目录，或加上 --force 覆盖。}
    project_exists:
      message: {en: '{{ path }} already exists', zh: '{{ path }} 已存在'}
      suggestion: {en: Choose another --name or --path., zh: 请换一个 --name 或 --path。}
    cannot_listen:
      message: {en: 'Cannot listen on {{ address }}: {{ cause }}', zh: '无法监听 {{ address }}：{{ cause }}'}
      suggestion: {en: Choose another --host or --port; port 0 takes any free one., zh: 请换一个 --host 或 --port；端口 0 表示任选空闲端口。}

E0001:
  exit: 2
  about: {en: The command line is wrong, zh: 命令行有误}
  cases:
    unknown_command:
      message: &no_such_command {en: "No such command '{{ name }}'", zh: '没有命令“{{ name }}”'}
      suggestion:
        en: "'{{ group }} --help' lists the commands. For a template, see 'abx template scaffold|install'; for a command that a sandbox's server registers, use 'abx run SANDBOX NAME'."
        zh: '“{{ group }} --help”会列出所有命令。模板相关操作见“abx template scaffold|install”；要运行沙箱内服务注册的命令，请使用“abx run SANDBOX NAME”。'
    misspelt_command:
      message: *no_such_command
      suggestion: &did_you_mean {en: "Did you mean '{{ nearest }}'?", zh: '您是想输入“{{ nearest }}”吗？'}
    missing_command:
      message: {en: Missing command, zh: 缺少命令}
      suggestion: &see_help {en: "Run '{{ command }} --help' for usage.", zh: '运行“{{ command }} --help”查看用法。'}
    unknown_option:
      message: &no_such_option {en: "No such option '{{ name }}'", zh: '没有选项“{{ name }}”'}
      suggestion: *see_help
    misspelt_option:
      message: *no_such_option
      suggestion: *did_you_mean
    surplus_argument:
      message: {en: There are too many arguments, zh: 参数过多}
      suggestion:
        en: "Put quotes round a value that has spaces. Run '{{ command }} --help' for usage."
        zh: '含空格的值请加引号。运行“{{ command }} --help”查看用法。'
    missing_argument:
      message: {en: 'Missing argument {{ name }}', zh: '缺少参数 {{ name }}'}
      suggestion: *see_help
    missing_value:
      message: {en: "Option '{{ name }}' needs a value", zh: '选项“{{ name }}”需要一个值'}
      suggestion: *see_help
    unwanted_value:
      message: {en: "Option '{{ name }}' takes no value", zh: '选项“{{ name }}”不接受值'}
      suggestion: *see_help
    invalid_value:
      message: {en: 'Invalid value for {{ name }}: {{ problem }}', zh: '{{ name }} 的值无效：{{ problem }}'}
      suggestion: *see_help
    conflicting_arguments:
      message: {en: '{{ name }} cannot be used with {{ other }}', zh: '{{ name }} 不能与 {{ other }} 同时使用'}
      suggestion: *see_help
    malformed_arguments:
      message: {en: The arguments cannot be understood, zh: 无法理解这些参数}
      suggestion: *see_help
    invalid_request:
      message: {en: 'Invalid {{ part }} in the request: {{ problem }}', zh: '请求中的 {{ part }} 无效：{{ problem }}'}
      suggestion: {en: Correct the request and send it again., zh: 请更正请求后重新发送。}
    autoresume_needs_pause:
      message: {en: --lifecycle.autoresume requires --lifecycle.ontimeout pause, zh: --lifecycle.autoresume 必须与 --lifecycle.ontimeout pause 一起使用}
      suggestion: {en: 'Add that option, or drop --lifecycle.autoresume.', zh: 请加上该选项，或去掉 --lifecycle.autoresume。}
    terminal_needed:
      message: {en: 'This command opens a terminal, but its input or output is not one', zh: 该命令需要终端，但当前的输入或输出不是终端}
      suggestion: {en: "In a script, use 'abx create --detach' and 'abx exec'.", zh: 在脚本中请使用“abx create --detach”和“abx exec”。}
    confirmation_needed:
      message: {en: 'This needs confirmation, and nobody answered', zh: 该操作需要确认，但未得到答复}
      suggestion: {en: Add --yes to go ahead without being asked., zh: 加上 --yes 可跳过确认。}
    unknown_key:
      message: {en: "Unknown config key: '{{ key }}'", zh: '未知的配置项：“{{ key }}”'}
      suggestion: {en: 'The keys are: {{ known }}', zh: '可用的配置项：{{ known }}'}
    misspelt_key:
      message: {en: "Unknown config key: '{{ key }}'", zh: '未知的配置项：“{{ key }}”'}
      suggestion: *did_you_mean
    removed_key:
      message: {en: "The config key '{{ key }}' has been removed", zh: '配置项“{{ key }}”已被移除'}
      suggestion: {en: "Use '{{ successor }}' instead.", zh: '请改用“{{ successor }}”。'}
    invalid_key_value:
      message: {en: 'Invalid value for {{ key }}: {{ problem }}', zh: '{{ key }} 的值无效：{{ problem }}'}
      suggestion: {en: Nothing was changed. Give another value., zh: 未做任何更改。请换一个值。}
    value_needed:
      message: {en: 'Missing argument <VALUE>, and there is no terminal to ask at', zh: 缺少参数 <VALUE>，且没有可供询问的终端}
      suggestion: {en: 'Run: abx config set {{ key }} VALUE', zh: '请运行：abx config set {{ key }} VALUE'}
    json_args_invalid:
      message: {en: '--json-args is not a JSON object: {{ problem }}', zh: '--json-args 不是 JSON 对象：{{ problem }}'}
      suggestion: {en: 'Write it like ''{"x": 1}'', in single quotes.', zh: '请写成 ''{"x": 1}'' 的形式，并加上单引号。'}
    argument_given_twice:
      message: {en: "'{{ name }}' is given by both --arg and --json-args", zh: '“{{ name }}”同时出现在 --arg 和 --json-args 中'}
      suggestion: {en: Give it once., zh: 请只提供一次。}
    nobody_to_ask:
      message: {en: 'Missing argument {{ option }}, and there is no terminal to ask at', zh: '缺少参数 {{ option }}，且没有可供询问的终端'}
      suggestion: {en: 'Give {{ option }}; --help lists its values.', zh: '请提供 {{ option }}；--help 会列出可选值。'}
    invalid_template_name:
      message: {en: "'{{ name }}' cannot be a template's name", zh: '“{{ name }}”不能作为模板名称'}
      suggestion: {en: 'Give a name of 1 to 128 letters, digits, - or _, with --name or --alias.', zh: 请通过 --name 或 --alias 指定由 1 至 128 个字母、数字、- 或 _ 组成的名称。}
    invalid_reference:
      message: {en: "'{{ reference }}' is not a reference to a template", zh: '“{{ reference }}”不是有效的模板引用'}
      suggestion: {en: 'Write owner/repo[//subdir][@ref], a name in the index, or a path that starts with ./', zh: '请写成 owner/repo[//subdir][@ref]、索引中的名称或以 ./ 开头的路径'}
    built_in_has_no_source:
      message: {en: 'Template {{ name }} is built in, and has no source to copy', zh: '{{ name }} 是内置模板，没有可复制的源码'}
      suggestion: {en: "Start from a case instead; see 'abx template scaffold --list'.", zh: 请改用内置样例，见“abx template scaffold --list”。}
    looks_like_a_description:
      message: {en: "'{{ text }}' reads like a description, not like a directory", zh: '“{{ text }}”看起来像一段描述，而不是目录'}
      suggestion: {en: 'For a directory of that name, put ./ before it.', zh: 如果这是目录名，请在前面加上 ./。}
    directory_in_use:
      message: {en: '{{ path }} is not an empty directory', zh: '{{ path }} 不是空目录'}
      suggestion: {en: Give --dir a directory that is absent or empty., zh: 请为 --dir 指定一个不存在或为空的目录。}
    local_path_missing:
      message: {en: "Path '{{ path }}' does not exist", zh: '路径“{{ path }}”不存在'}
      suggestion: {en: Check the spelling and the current directory., zh: 请检查拼写和当前目录。}

E0002:
  exit: 2
  about: {en: A setting is wrong or cannot be read, zh: 配置项有误或无法读取}
  cases:
    invalid_setting:
      message: {en: '{{ name }} in {{ place }} is invalid: {{ problem }}', zh: '{{ place }} 中的 {{ name }} 无效：{{ problem }}'}
      suggestion: {en: Correct it there or remove it., zh: 请在该处更正或删除它。}
    unreadable_settings:
      message: {en: 'Cannot read {{ path }}: {{ cause }}', zh: '无法读取 {{ path }}：{{ cause }}'}
      suggestion: {en: Correct the file or move it away., zh: 请修正该文件或将其移走。}
    unwritable_settings:
      message: {en: 'Cannot change {{ path }}: {{ cause }}', zh: '无法修改 {{ path }}：{{ cause }}'}
      suggestion: {en: 'The file is as it was. Correct it or its permissions, then try again.', zh: 文件保持原样。请修正文件内容或权限后重试。}
    no_home:
      message: {en: There is no home directory to keep ~/.abx in, zh: 找不到用于存放 ~/.abx 的主目录}
      suggestion: {en: Set HOME to a directory that you can write to., zh: 请将 HOME 设为一个可写的目录。}
    untrusted_endpoint:
      message:
        en: './.env points abx at {{ host }}, but {{ secret }} comes from {{ place }}, so it was not sent'
        zh: './.env 将 abx 指向 {{ host }}，但 {{ secret }} 来自“{{ place }}”，因此未发送'
      suggestion:
        en: If you trust that host, export the same setting in your shell. Or give it its own key, as E2B_API_KEY in ./.env.
        zh: 如果信任该主机，请在 shell 中导出同样的设置，或将它自己的密钥以 E2B_API_KEY 写入 ./.env。

E1000:
  exit: 3
  about: {en: Access denied, zh: 访问被拒绝}
  cases:
    forbidden:
      message: {en: '{{ host }} denied access: {{ reason }}', zh: '{{ host }} 拒绝访问：{{ reason }}'}
      suggestion: {en: Check that this API key may use this sandbox and this feature., zh: 请确认该 API 密钥有权使用此沙箱和此功能。}
    token_rejected:
      message: {en: '{{ host }} refused the token (401)', zh: '{{ host }} 拒绝了该令牌（401）'}
      suggestion: {en: "Renew GITHUB_TOKEN or github_token, or remove it with 'abx config delete github_token'.", zh: 请更新 GITHUB_TOKEN 或 github_token，或用“abx config delete github_token”删除它。}

E1001:
  exit: 3
  about: {en: The API key is missing or was refused, zh: 缺少 API 密钥或密钥被拒绝}
  cases:
    no_api_key:
      message: {en: No authentication credentials, zh: 没有认证凭据}
      suggestion:
        en: Run 'abx config init' or set E2B_API_KEY. To work on this machine with no account, add '--provider local'.
        zh: 请运行“abx config init”或设置 E2B_API_KEY。若想无需账号在本机运行，请加上“--provider local”。
    key_rejected:
      message: {en: '{{ host }} refused the API key (401): {{ reason }}', zh: '{{ host }} 拒绝了该 API 密钥（401）：{{ reason }}'}
      suggestion:
        en: Check E2B_API_KEY or sandbox_api_key. An Alibaba Cloud key works only in its own region.
        zh: 请检查 E2B_API_KEY 或 sandbox_api_key。阿里云的密钥只在其所属地域有效。

E1002:
  exit: 3
  about: {en: The sandbox refused the access token or the user, zh: 沙箱拒绝了访问令牌或用户}
  cases:
    server_token_needed:
      message: {en: "The sandbox's command server asks for a token of its own", zh: 沙箱的命令服务要求使用它自己的令牌}
      suggestion: {en: Export ABX_SERVER_TOKEN with the value that it has in the sandbox., zh: 请导出 ABX_SERVER_TOKEN，其值应与沙箱内的一致。}
    sandbox_denied:
      message: {en: 'The sandbox refused the request: {{ reason }}', zh: '沙箱拒绝了请求：{{ reason }}'}
      suggestion: {en: "If you named a user, check that it is in the sandbox's /etc/passwd.", zh: 如果指定了用户，请确认它存在于沙箱的 /etc/passwd 中。}

E2000:
  exit: 1
  about: {en: A sandbox could not be created, zh: 无法创建沙箱}
  cases:
    namespaces_forbidden:
      message: {en: 'This system does not let abx isolate a sandbox ({{ cause }})', zh: '当前系统不允许 abx 隔离沙箱（{{ cause }}）'}
      suggestion:
        en: '{{ setting }} is {{ value }}. To allow it, run: sudo sysctl -w {{ setting }}={{ wanted }}'
        zh: '{{ setting }} 当前为 {{ value }}。要允许，请运行：sudo sysctl -w {{ setting }}={{ wanted }}'
    namespaces_blocked:
      message: {en: 'This system does not let abx isolate a sandbox ({{ cause }})', zh: '当前系统不允许 abx 隔离沙箱（{{ cause }}）'}
      suggestion:
        en: >-
          Local sandboxes need Linux 5.12 or later with user namespaces. In a container, its seccomp, AppArmor and
          /proc rules must allow them; for Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined
          --security-opt systempaths=unconfined
        zh: >-
          本地沙箱需要 Linux 5.12 及以上版本并启用用户命名空间。在容器中，其 seccomp、AppArmor 和 /proc 规则必须放行；Docker
          可使用：--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined
    local_state_failed:
      message: {en: 'The local provider failed: {{ cause }}', zh: '本地提供方出错：{{ cause }}'}
      suggestion: {en: Check that ~/.abx is yours and that its disk has room., zh: 请确认 ~/.abx 属于当前用户，且所在磁盘有剩余空间。}
    fork_failed:
      message: {en: 'Fork {{ index }} of {{ sandbox }} failed: {{ reason }}', zh: '{{ sandbox }} 的第 {{ index }} 个分叉失败：{{ reason }}'}
      suggestion: {en: The forks whose ids were printed are running., zh: 已输出 ID 的分叉正在运行。}

E2001:
  exit: 4
  about: {en: No such template or snapshot, zh: 模板或快照不存在}
  cases:
    template_not_found:
      message: {en: "Template {{ template }} wasn't found", zh: '找不到模板 {{ template }}'}
      suggestion: {en: "Check the name, and on Alibaba Cloud the region. The local provider has only 'base' and its snapshots.", zh: 请检查名称；在阿里云上还需检查地域。local 提供方只有“base”模板和它自己的快照。}
    not_in_index:
      message: {en: "Template {{ name }} wasn't found in the index", zh: '索引中找不到模板 {{ name }}'}
      suggestion: {en: "Look for it with 'abx template search', or give owner/repo.", zh: 请用“abx template search”查找，或直接给出 owner/repo。}
    source_not_found:
      message: {en: "{{ source }} wasn't found", zh: '找不到 {{ source }}'}
      suggestion: {en: "Check each part of it. A private repository needs 'abx config set github_token'.", zh: 请检查其中的每一部分。私有仓库需要先运行“abx config set github_token”。}
    snapshot_not_found:
      message: {en: "Snapshot {{ snapshot }} wasn't found", zh: '找不到快照 {{ snapshot }}'}
      suggestion: {en: "'abx sandbox snapshot list' shows those that exist.", zh: “abx sandbox snapshot list”会列出现有的快照。}

E2002:
  exit: 6
  about: {en: A quota or rate limit was reached, zh: 达到配额或速率上限}
  cases:
    rate_limited:
      message: {en: '{{ host }} is limiting requests (429): {{ reason }}', zh: '{{ host }} 正在限制请求（429）：{{ reason }}'}
      suggestion: {en: 'Try again later, or kill sandboxes that you no longer need.', zh: 请稍后重试，或终止不再需要的沙箱。}

E2004:
  exit: 1
  about: {en: A template's manifest is malformed, zh: 模板清单格式有误}
  cases:
    manifest_missing:
      message: {en: '{{ source }} has no template.yaml', zh: '{{ source }} 中没有 template.yaml'}
      suggestion: {en: "Name the template's own directory, as in owner/repo//subdir.", zh: 请指定模板所在的目录，例如 owner/repo//subdir。}
    manifest_malformed:
      message: {en: 'Cannot use {{ path }}: {{ cause }}', zh: '无法使用 {{ path }}：{{ cause }}'}
      suggestion: {en: 'Correct the file, or install the template again.', zh: 请修正该文件，或重新安装模板。}

E2009:
  exit: 4
  about: {en: No such sandbox, zh: 沙箱不存在}
  cases:
    sandbox_not_found:
      message: {en: "Sandbox {{ sandbox }} wasn't found", zh: '找不到沙箱 {{ sandbox }}'}
      suggestion: {en: "It may have reached its timeout. 'abx list' shows those that run.", zh: 它可能已经超时。“abx list”会列出正在运行的沙箱。}

E2010:
  exit: 1
  about: {en: The sandbox is paused, zh: 沙箱已暂停}
  cases:
    sandbox_paused:
      message: {en: 'Sandbox {{ sandbox }} is paused', zh: '沙箱 {{ sandbox }} 已暂停'}
      suggestion: {en: "Wake it with 'abx sandbox resume {{ sandbox }}'.", zh: '可用“abx sandbox resume {{ sandbox }}”恢复。'}

E3000:
  exit: 1
  about: {en: A command could not be seen through, zh: 命令未能完整执行}
  cases:
    command_lost:
      message:
        en: 'Lost the command (pid {{ pid }}), so its exit status is unknown: {{ cause }}'
        zh: '与命令（pid {{ pid }}）失去联系，无法得知其退出状态：{{ cause }}'
      suggestion: {en: It may still be running. Check its effects before you run it again., zh: 它可能仍在运行。再次运行前请先检查其结果。}
    sandbox_ended:
      message: {en: 'Sandbox {{ sandbox }} ended before the command did', zh: '沙箱 {{ sandbox }} 在命令结束前已终止'}
      suggestion: {en: 'It was killed, or reached its timeout. Its files are gone.', zh: 它被终止或已超时，其中的文件已不存在。}
    start_unconfirmed:
      message: {en: 'The sandbox did not confirm that the command started: {{ cause }}', zh: '沙箱未确认命令已启动：{{ cause }}'}
      suggestion: {en: It may be running. Check its effects before you run it again., zh: 它可能已在运行。再次运行前请先检查其结果。}
    input_lost:
      message: {en: 'Standard input could not be delivered, so the command was stopped: {{ cause }}', zh: '标准输入未能送达，已停止该命令：{{ cause }}'}
      suggestion: {en: Input is never sent twice. Run the command again., zh: 输入不会重复发送。请重新运行该命令。}
    script_failed:
      message: {en: 'The sandbox reported: {{ reason }}', zh: '沙箱报告：{{ reason }}'}
      suggestion: {en: "Check the arguments, or look for yourself with 'abx exec'.", zh: 请检查参数，或用“abx exec”自行查看。}

E3001:
  exit: 5
  about: {en: Timeout, zh: 超时}
  cases:
    request_timed_out:
      message: {en: '{{ host }} did not answer within {{ seconds }} s', zh: '{{ host }} 在 {{ seconds }} 秒内没有响应'}
      suggestion: {en: 'Try again, or allow more time with ABX_HTTP_TIMEOUT.', zh: 请重试，或通过 ABX_HTTP_TIMEOUT 延长等待时间。}

E3002:
  exit: 1
  about: {en: A named command failed, zh: 命名命令执行失败}
  cases:
    named_command_failed:
      message: {en: '{{ kind }}: {{ reason }}', zh: '{{ kind }}：{{ reason }}'}
      suggestion: &list_commands {en: "'abx sandbox command list' shows the commands and their arguments.", zh: “abx sandbox command list”会列出各个命令及其参数。}

E3005:
  exit: 2
  about: {en: No such named command, zh: 命名命令不存在}
  cases:
    named_command_not_found:
      message: {en: 'CommandNotFoundError: {{ reason }}', zh: 'CommandNotFoundError：{{ reason }}'}
      suggestion: *list_commands

E3006:
  exit: 1
  about: {en: The sandbox could not carry out a request, zh: 沙箱无法执行请求}
  cases:
    envd_failed:
      message: {en: 'The sandbox could not do that: {{ reason }}', zh: '沙箱无法执行该操作：{{ reason }}'}
      suggestion: {en: "Check the paths given, and that 'abx info' shows the sandbox running.", zh: 请检查所给的路径，并用“abx info”确认沙箱正在运行。}

E3007:
  exit: 1
  about: {en: No such process in the sandbox, zh: 沙箱中不存在该进程}
  cases:
    process_not_found:
      message: {en: 'Process {{ pid }} was not found', zh: '找不到进程 {{ pid }}'}
      suggestion: {en: "'abx sandbox process list' shows those that can be signalled.", zh: “abx sandbox process list”会列出可以发送信号的进程。}

E4000:
  exit: 1
  about: {en: A file operation failed, zh: 文件操作失败}
  cases:
    remote_file_failed:
      message: {en: 'Cannot use {{ path }} in the sandbox: {{ reason }}', zh: '无法操作沙箱中的 {{ path }}：{{ reason }}'}
      suggestion: {en: "'abx sandbox files list' shows what is there.", zh: “abx sandbox files list”可以查看该位置的内容。}
    local_file_failed:
      message: {en: 'Cannot use {{ path }}: {{ cause }}', zh: '无法操作 {{ path }}：{{ cause }}'}
      suggestion: {en: 'Check the path, its permissions and the free space.', zh: 请检查路径、权限和剩余空间。}
    unsafe_entry:
      message: {en: "The sandbox sent '{{ path }}', which would lie outside the destination", zh: '沙箱发送的“{{ path }}”位于目标目录之外'}
      suggestion: {en: Nothing was written. Treat this sandbox as compromised., zh: 未写入任何内容。请将该沙箱视为已被入侵。}
    transfer_incomplete:
      message: {en: '{{ received }} bytes arrived for {{ path }}, which has {{ size }}', zh: '{{ path }} 有 {{ size }} 字节，但只收到 {{ received }} 字节'}
      suggestion: {en: 'No file was replaced. Check any proxy on the way, and try again.', zh: 未替换任何文件。请检查途经的代理后重试。}
    transfer_stalled:
      message: {en: 'The transfer of {{ path }} made no progress for {{ seconds }} s', zh: '{{ path }} 的传输已有 {{ seconds }} 秒没有进展'}
      suggestion: {en: 'Try again, or allow more time with ABX_HTTP_TIMEOUT.', zh: 请重试，或通过 ABX_HTTP_TIMEOUT 延长等待时间。}

E4001:
  exit: 4
  about: {en: No such file in the sandbox, zh: 沙箱中不存在该文件}
  cases:
    remote_path_missing:
      message: {en: '{{ path }} was not found in the sandbox', zh: '沙箱中找不到 {{ path }}'}
      suggestion: {en: "A relative path starts at the user's home directory.", zh: 相对路径以用户的主目录为起点。}

E4002:
  exit: 1
  about: {en: No permission for a file in the sandbox, zh: 无权访问沙箱中的文件}
  cases:
    remote_path_denied:
      message: {en: 'No permission for {{ path }} in the sandbox: {{ reason }}', zh: '无权访问沙箱中的 {{ path }}：{{ reason }}'}
      suggestion: {en: "Choose a path that can be written to, such as the user's home.", zh: 请换一个可写的路径，例如用户的主目录。}

E5000:
  exit: 1
  about: {en: The service failed or gave an unusable reply, zh: 服务出错或返回了无法使用的响应}
  cases:
    service_failed:
      message: {en: '{{ host }} answered {{ status }}: {{ reason }}', zh: '{{ host }} 返回 {{ status }}：{{ reason }}'}
      suggestion: {en: 'Try again later; --verbose shows each request.', zh: 请稍后重试；--verbose 会显示每个请求。}
    request_refused:
      message: {en: '{{ host }} refused the request ({{ status }}): {{ reason }}', zh: '{{ host }} 拒绝了请求（{{ status }}）：{{ reason }}'}
      suggestion: {en: 'Check the arguments and api_url; --verbose shows each request.', zh: 请检查参数和 api_url；--verbose 会显示每个请求。}
    not_the_api:
      message: {en: '{{ host }} answered {{ status }} with a web page or a redirect, not with the sandbox API', zh: '{{ host }} 返回了网页或重定向（{{ status }}），而不是沙箱 API 的响应'}
      suggestion: &check_endpoint
        en: Check E2B_API_URL or api_url, and any proxy or login portal on the way.
        zh: 请检查 E2B_API_URL 或 api_url，以及途经的代理或登录门户。
    download_failed:
      message: {en: 'Cannot download from {{ source }}: {{ cause }}', zh: '无法从 {{ source }} 下载：{{ cause }}'}
      suggestion: {en: 'Check the network and HTTPS_PROXY, or name a mirror with --index-url or --registry-url.', zh: 请检查网络和 HTTPS_PROXY，或用 --index-url、--registry-url 指定镜像站。}
    download_rate_limited:
      message: {en: "GitHub's rate limit stopped the download of {{ source }}", zh: '下载 {{ source }} 时达到了 GitHub 的速率上限'}
      suggestion:
        en: >-
          Make a token (public repositories need no permissions; 90 days is a good expiry) at
          https://github.com/settings/personal-access-tokens/new?name=abx-template-token&description=Read-only+access+for+abx+template+installs&expires_in=90&contents=read
          and store it with 'abx config set github_token' in a terminal, or give CI the secret GITHUB_TOKEN.
          --token works too, but shows in the shell's history. Or name a mirror with --index-url or --registry-url.
        zh: >-
          请在 https://github.com/settings/personal-access-tokens/new?name=abx-template-token&description=Read-only+access+for+abx+template+installs&expires_in=90&contents=read
          创建令牌（公开仓库无需任何权限，建议有效期 90 天），然后在终端中用“abx config set github_token”保存，或在 CI 中注入密钥
          GITHUB_TOKEN。也可以使用 --token，但它会留在 shell 历史中。还可以用 --index-url 或 --registry-url 指定镜像站。
    malformed_reply:
      message: {en: "The service's reply cannot be understood: {{ cause }}", zh: '无法理解服务的响应：{{ cause }}'}
      suggestion: *check_endpoint

E5001:
  exit: 1
  about: {en: Cannot connect, zh: 无法连接}
  cases:
    cannot_connect:
      message: {en: 'Cannot connect to {{ host }}: {{ cause }}', zh: '无法连接 {{ host }}：{{ cause }}'}
      suggestion: {en: 'Check the network, the region or E2B_API_URL, and HTTPS_PROXY.', zh: 请检查网络、地域或 E2B_API_URL，以及 HTTPS_PROXY。}
    untrusted_certificate:
      message: {en: 'Cannot trust the certificate of {{ host }}: {{ cause }}', zh: '无法信任 {{ host }} 的证书：{{ cause }}'}
      suggestion: {en: 'For a private authority, name its PEM file in SSL_CERT_FILE.', zh: 如果使用私有证书颁发机构，请用 SSL_CERT_FILE 指定其 PEM 文件。}
    no_command_server:
      message: {en: 'No SandboxServer reachable on port {{ port }} of sandbox {{ sandbox }}', zh: '无法连接沙箱 {{ sandbox }} 的 {{ port }} 端口上的 SandboxServer'}
      suggestion: {en: 'Use a template that starts agent-sandbox-server, or name its port with --server-port.', zh: 请使用会启动 agent-sandbox-server 的模板，或用 --server-port 指定其端口。}
    port_closed:
      message: {en: 'Nothing answers HTTP on port {{ port }} of sandbox {{ sandbox }}', zh: '沙箱 {{ sandbox }} 的 {{ port }} 端口没有 HTTP 服务'}
      suggestion: {en: "Start the server with 'abx exec --background'.", zh: 请用“abx exec --background”启动服务。}
    sandbox_unreachable:
      message: {en: 'The sandbox cannot be reached: {{ reason }}', zh: '无法访问沙箱：{{ reason }}'}
      suggestion: {en: "It may have ended or been paused; check with 'abx info'.", zh: 它可能已结束或已暂停；请用“abx info”查看。}

E5003:
  exit: 1
  about: {en: The connection broke, zh: 连接中断}
  cases:
    connection_broke:
      message: {en: 'The connection to {{ host }} broke: {{ cause }}', zh: '与 {{ host }} 的连接中断：{{ cause }}'}
      suggestion: &try_again {en: Check the network and try again., zh: 请检查网络后重试。}
    stream_ended_early:
      message: {en: the stream ended early, zh: 数据流提前结束}
      suggestion: *try_again
    stream_silent:
      message: {en: 'nothing arrived for {{ seconds }} s', zh: '{{ seconds }} 秒内没有收到任何数据'}
      suggestion: *try_again

E8001:
  exit: 4
  about: {en: No such provider, zh: 提供方不存在}
  cases:
    provider_not_found:
      message: {en: "No such provider '{{ provider }}'", zh: '没有提供方“{{ provider }}”'}
      suggestion: {en: 'Set --provider or ABX_PROVIDER to one of: {{ known }}', zh: '请将 --provider 或 ABX_PROVIDER 设为以下之一：{{ known }}'}

E8004:
  exit: 1
  about: {en: The provider does not offer this feature, zh: 提供方不支持该功能}
  cases:
    feature_missing:
      message: {en: 'Provider {{ provider }} does not support {{ feature }}', zh: '提供方 {{ provider }} 不支持 {{ feature }}'}
      suggestion: {en: Choose another with --provider., zh: 请用 --provider 选择其他提供方。}
    feature_not_enabled:
      message: {en: 'The service has not enabled this feature for your account or template: {{ reason }}', zh: '服务尚未为您的账号或模板开通该功能：{{ reason }}'}
      suggestion:
        en: On Alibaba Cloud, pausing and snapshots are on an allowlist, and snapshots need a generation 2 template. Ask Alibaba Cloud support for access.
        zh: 在阿里云上，暂停和快照功能需要加入白名单，快照还需要第二代模板。请联系阿里云技术支持开通。
    route_not_served:
      message: {en: 'abx serve does not offer {{ route }}', zh: 'abx serve 不提供 {{ route }}'}
      suggestion: {en: 'It serves sandboxes and snapshots; see docs/serve.md.', zh: 它只提供沙箱和快照相关的接口，详见 docs/serve.md。}
