# yaml-language-server: $schema=../generated/schemas/spec/errors.json
# Error codes. Each case becomes a function in `abx::error` that takes its {{ placeholders }}.
# `exit` applies to project commands and to --json; a standard command otherwise exits 1.
# `from` says which commands list the code: commands and groups by name, `all`, those that reach a
# provider (`service`), and those that take a sandbox (`sandbox-ref`).
E0000:
  exit: 1
  from: [all]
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
    no_team:
      message: {en: 'The account has no team in {{ region }}', zh: '该账号在 {{ region }} 没有团队'}
      suggestion: {en: 'Create one in the Function Compute console, or give --team-id or --region.', zh: 请在函数计算控制台创建团队，或指定 --team-id 或 --region。}
    old_file_in_the_way:
      message: {en: '{{ path }} already exists, so nothing was changed', zh: '{{ path }} 已存在，未做任何更改'}
      suggestion: {en: 'Move it away, and try again.', zh: 请将其移走后重试。}
    no_case_matches:
      message: {en: 'No case has that in its name', zh: '没有名称匹配的用例'}
      suggestion: {en: 'The cases are: {{ names }}', zh: '可用的用例：{{ names }}'}
    mcp_did_not_start:
      message: {en: 'The MCP server did not start ({{ status }})', zh: 'MCP 服务未能启动（{{ status }}）'}
      suggestion: {en: 'Its log is {{ path }}.', zh: '日志位于 {{ path }}。'}
    mcp_did_not_stop:
      message: {en: 'MCP server {{ pid }} is still running after {{ seconds }} s', zh: 'MCP 服务 {{ pid }} 在 {{ seconds }} 秒后仍在运行'}
      suggestion: {en: 'Run this again to stop it at once. Its sandboxes then end at their timeout.', zh: '再次运行此命令可立即停止它，其沙箱会在超时后自行结束。'}
    ide_file_unusable:
      message: {en: 'Cannot change {{ path }}: {{ cause }}', zh: '无法修改 {{ path }}：{{ cause }}'}
      suggestion: {en: 'The file is as it was. Correct it or move it away, then try again.', zh: '文件保持原样。请修正或移走该文件后重试。'}
    binary_unfit:
      message: {en: 'Function Compute could not start {{ path }}: {{ problem }}', zh: '函数计算无法启动 {{ path }}：{{ problem }}'}
      suggestion: {en: 'On Linux x86-64, in abx''s source, run ''cargo rustc --release --locked --bin abx -- -C target-feature=+crt-static'', and give --binary target/release/abx.', zh: '请在 Linux x86-64 上于 abx 的源码目录中运行“cargo rustc --release --locked --bin abx -- -C target-feature=+crt-static”，然后指定 --binary target/release/abx。'}

E0001:
  exit: 2
  from: [all]
  about: {en: The command line is wrong, zh: 命令行有误}
  cases:
    unknown_command:
      message: &no_such_command {en: "No such command '{{ name }}'", zh: '未知命令“{{ name }}”'}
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
      message: &no_such_option {en: "No such option '{{ name }}'", zh: '未知选项“{{ name }}”'}
      suggestion: *see_help
    misspelt_option:
      message: *no_such_option
      suggestion: *did_you_mean
    surplus_argument:
      message: {en: There are too many arguments, zh: 参数过多}
      suggestion:
        en: "A value may need its option before it, or quotes if it has spaces. Run '{{ command }} --help' for usage."
        zh: '值的前面可能缺少选项名，含空格的值还需加引号。运行“{{ command }} --help”查看用法。'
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
    mcp_token_needed:
      message: {en: 'Off loopback, the MCP server needs a token', zh: '在非回环地址上运行 MCP 服务必须设置令牌'}
      suggestion: {en: 'Set ABX_MCP_AUTH_TOKEN, or give --auth-token.', zh: '请设置 ABX_MCP_AUTH_TOKEN，或指定 --auth-token。'}
    mcp_deploy_needs_token:
      message: {en: 'The function needs a Bearer token', zh: '该函数需要 Bearer 令牌'}
      suggestion: {en: 'Add --generate-token, give --auth-token-file a file that has one, or set ABX_MCP_AUTH_TOKEN.', zh: '请加上 --generate-token，用 --auth-token-file 指定含有令牌的文件，或设置 ABX_MCP_AUTH_TOKEN。'}
    only_beside:
      message: {en: '{{ name }} needs {{ other }}', zh: '{{ name }} 必须与 {{ other }} 一起使用'}
      suggestion: {en: "Add that, or see '{{ command }} --help'.", zh: '请补上该参数，或运行“{{ command }} --help”查看用法。'}
    conflicting_arguments:
      message: {en: '{{ name }} cannot be used with {{ other }}', zh: '{{ name }} 不能与 {{ other }} 同时使用'}
      suggestion: *see_help
    malformed_arguments:
      message: {en: The arguments cannot be understood, zh: 无法解析这些参数}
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
      message: {en: 'Missing argument <VALUE>, and there is no terminal to ask at', zh: 缺少参数 <VALUE>，且当前没有可交互的终端}
      suggestion: {en: 'Run: abx config set {{ key }} VALUE', zh: '请运行：abx config set {{ key }} VALUE'}
    json_args_invalid:
      message: {en: '--json-args is not a JSON object: {{ problem }}', zh: '--json-args 不是 JSON 对象：{{ problem }}'}
      suggestion: {en: 'Write it like ''{"x": 1}'', in single quotes.', zh: '请写成 ''{"x": 1}'' 的形式，并加上单引号。'}
    argument_given_twice:
      message: {en: "'{{ name }}' is given by both --arg and --json-args", zh: '“{{ name }}”同时出现在 --arg 和 --json-args 中'}
      suggestion: {en: Give it once., zh: 请只提供一次。}
    nobody_to_ask:
      message: {en: 'Missing argument {{ option }}, and there is no terminal to ask at', zh: '缺少参数 {{ option }}，且当前没有可交互的终端'}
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
      suggestion: {en: 'For a directory of that name, put ./ before it. A description goes with --prompt alone.', zh: 如果这是目录名，请在前面加上 ./。描述只能单独通过 --prompt 给出。}
    directory_in_use:
      message: {en: '{{ path }} is not an empty directory', zh: '{{ path }} 不是空目录'}
      suggestion: {en: Give --dir a directory that is absent or empty., zh: 请为 --dir 指定一个不存在或为空的目录。}
    local_path_missing:
      message: {en: "Path '{{ path }}' does not exist", zh: '路径“{{ path }}”不存在'}
      suggestion: {en: Check the spelling and the current directory., zh: 请检查拼写和当前目录。}
    namespace_needed:
      message: {en: No ACR namespace is set, zh: 未设置 ACR 命名空间}
      suggestion: {en: "Give --acr-namespace, or run 'abx config init --build'.", zh: 请指定 --acr-namespace，或运行“abx config init --build”。}
    registry_needed:
      message: {en: An enterprise instance has a registry host of its own, zh: 企业版实例有自己的镜像仓库地址}
      suggestion: {en: 'Give --acr-registry, as in NAME-registry.{{ region }}.cr.aliyuncs.com.', zh: '请指定 --acr-registry，例如 NAME-registry.{{ region }}.cr.aliyuncs.com。'}
    invalid_image_part:
      message: {en: "'{{ value }}' cannot be part of an image's name", zh: '“{{ value }}”不能用于镜像名称'}
      suggestion: {en: 'Give another with {{ option }}: lower-case letters and digits, with . _ or - between them.', zh: '请用 {{ option }} 另行指定：小写字母和数字，中间可以有 .、_ 或 -。'}
    dockerfile_missing:
      message: {en: '{{ path }} does not exist', zh: '{{ path }} 不存在'}
      suggestion: {en: "Name one with --dockerfile, or write one with 'abx template scaffold'.", zh: 请用 --dockerfile 指定，或用“abx template scaffold”生成。}
    start_needs_generation_2:
      message: {en: Alibaba Cloud takes a start or ready command on generation 2 only, zh: 阿里云只在第二代沙箱上接受启动命令和就绪命令}
      suggestion: {en: 'Add --generation 2, or leave the commands out.', zh: 请加上 --generation 2，或去掉这些命令。}
    adoption_refused:
      message: {en: 'Cannot adopt {{ path }}: {{ problem }}', zh: '无法适配 {{ path }}：{{ problem }}'}
      suggestion: {en: Nothing was sent or written. --dry-run lists what would be sent., zh: 未发送或写入任何内容。--dry-run 会列出将要发送的文件。}
    output_directory_in_use:
      message: {en: '{{ path }} is not an empty directory', zh: '{{ path }} 不是空目录'}
      suggestion: {en: 'Give --output-dir a directory that is absent or empty.', zh: '请为 --output-dir 指定一个不存在或为空的目录。'}
    unknown_tool:
      message: {en: 'No such tool ''{{ name }}''', zh: '未知工具“{{ name }}”'}
      suggestion: {en: 'The tools are: {{ known }}', zh: '可用的工具：{{ known }}'}
    tool_argument_invalid:
      message: {en: 'Invalid argument {{ name }}: {{ problem }}', zh: '参数 {{ name }} 无效：{{ problem }}'}
      suggestion: {en: 'tools/list has each tool''s arguments.', zh: '各工具的参数见 tools/list。'}
    no_default_sandbox:
      message: {en: 'This protocol version has no sessions over HTTP, so you have no default sandbox', zh: '该协议版本在 HTTP 上没有会话，因此没有默认沙箱'}
      suggestion: {en: 'Call create_sandbox, pass its sandbox_id to each tool, and end with kill_sandbox.', zh: '请先调用 create_sandbox，在每次调用中传入其 sandbox_id，最后调用 kill_sandbox。'}
    name_ambiguous:
      message: {en: 'Several sandboxes are named {{ name }}: {{ ids }}', zh: '有多个沙箱名为 {{ name }}：{{ ids }}'}
      suggestion: {en: 'Give an id, or remove the others with ''abx kill ID''.', zh: '请改用 ID，或用“abx kill ID”终止多余的沙箱。'}
    name_has_other_rules:
      message: {en: 'Sandbox {{ name }} exists, with other network rules', zh: '沙箱 {{ name }} 已存在，但网络规则不同'}
      suggestion: {en: 'Choose another name, or remove it first with ''abx kill''.', zh: '请换一个名称，或先用“abx kill”终止它。'}
    sync_needs_directory:
      message: {en: '{{ path }} is not a directory', zh: '{{ path }} 不是目录'}
      suggestion: {en: 'Copy a single file with ''abx upload'' or ''abx download''.', zh: '单个文件请用“abx upload”或“abx download”。'}

E0002:
  exit: 2
  from: [all]
  about: {en: A setting is wrong or cannot be read, zh: 配置项有误或无法读取}
  cases:
    invalid_setting:
      message: {en: '{{ name }} in {{ place }} is invalid: {{ problem }}', zh: '{{ name }} 无效（{{ place }}）：{{ problem }}'}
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
        en: If you trust that host, export the same setting in your shell. Or give it its own key, such as E2B_API_KEY, in ./.env.
        zh: 如果信任该主机，请在 shell 中导出同样的设置，或将它自己的密钥（例如 E2B_API_KEY）写入 ./.env。

E1000:
  exit: 3
  from: [service, template search, template scaffold]
  about: {en: Access denied, zh: 访问被拒绝}
  cases:
    forbidden:
      message: {en: '{{ host }} denied access: {{ reason }}', zh: '{{ host }} 拒绝访问：{{ reason }}'}
      suggestion: {en: Check that this API key may use this sandbox and this feature., zh: 请确认该 API 密钥有权使用此沙箱和此功能。}
    token_rejected:
      message: {en: '{{ host }} refused the token (401)', zh: '{{ host }} 拒绝了该令牌（401）'}
      suggestion: {en: "Renew GITHUB_TOKEN or github_token, or remove it with 'abx config delete github_token'.", zh: 请更新 GITHUB_TOKEN 或 github_token，或用“abx config delete github_token”删除它。}
    plugin_denied:
      message: {en: 'Provider {{ provider }} was denied access: {{ reason }}', zh: '提供方 {{ provider }} 访问被拒绝：{{ reason }}'}
      suggestion: {en: 'Check its credentials with ''abx provider config {{ provider }} list''.', zh: '请用“abx provider config {{ provider }} list”检查其凭据。'}

E1001:
  exit: 3
  from: [service]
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
    plugin_key_missing:
      message: {en: 'Provider {{ provider }} has no API key', zh: '提供方 {{ provider }} 没有 API 密钥'}
      suggestion: {en: 'Run ''abx provider config {{ provider }} init''.', zh: '请运行“abx provider config {{ provider }} init”。'}

E1002:
  exit: 3
  from: [sandbox-ref, once]
  about: {en: The sandbox refused the access token or the user, zh: 沙箱拒绝了访问令牌或用户}
  cases:
    server_token_needed:
      message: {en: "The sandbox's command server asks for a token of its own", zh: 沙箱的命令服务要求使用它自己的令牌}
      suggestion: {en: Export ABX_SERVER_TOKEN with the value that it has in the sandbox., zh: 请导出 ABX_SERVER_TOKEN，其值应与沙箱内的一致。}
    sandbox_denied:
      message: {en: 'The sandbox refused the request: {{ reason }}', zh: '沙箱拒绝了请求：{{ reason }}'}
      suggestion: {en: "If you named a user, check that it is in the sandbox's /etc/passwd.", zh: 如果指定了用户，请确认它存在于沙箱的 /etc/passwd 中。}

E1003:
  exit: 3
  from: [service, provider install, provider update]
  about: {en: Credentials other than the API key are missing or were refused, zh: API 密钥以外的凭据缺失或被拒绝}
  cases:
    no_access_key:
      message: {en: No Alibaba Cloud AccessKey is set, zh: 未设置阿里云 AccessKey}
      suggestion:
        en: Run 'abx config init --build', or set ALICLOUD_ACCESS_KEY_ID and ALICLOUD_ACCESS_KEY_SECRET.
        zh: 请运行“abx config init --build”，或设置 ALICLOUD_ACCESS_KEY_ID 和 ALICLOUD_ACCESS_KEY_SECRET。
    access_key_rejected:
      message: {en: '{{ host }} refused the AccessKey: {{ reason }}', zh: '{{ host }} 拒绝了该 AccessKey：{{ reason }}'}
      suggestion: {en: "Check the key, its RAM permissions, any STS token, and this machine's clock.", zh: 请检查 AccessKey、其 RAM 权限、STS 令牌以及本机时钟。}
    plugin_credentials_missing:
      message: {en: 'Provider {{ provider }} needs credentials: {{ keys }}', zh: '提供方 {{ provider }} 需要凭据：{{ keys }}'}
      suggestion: {en: 'Run ''abx provider config {{ provider }} init''.', zh: '请运行“abx provider config {{ provider }} init”。'}

E2000:
  exit: 1
  from: [sandbox create, sandbox fork, sandbox resume, once, up, provider test, sandbox exec, sandbox connect, template deploy, template build, template install, template from-image]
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
      message: {en: 'The local provider failed: {{ cause }}', zh: 'local 提供方出错：{{ cause }}'}
      suggestion: {en: Check that ~/.abx is yours and that its disk has room., zh: 请确认 ~/.abx 属于当前用户，且所在磁盘有剩余空间。}
    fork_failed:
      message: {en: 'Fork {{ index }} of {{ sandbox }} failed: {{ reason }}', zh: '{{ sandbox }} 的第 {{ index }} 个副本创建失败：{{ reason }}'}
      suggestion: {en: The forks whose ids were printed are running., zh: 已输出 ID 的副本正在运行。}
    image_unusable:
      message: {en: 'Cannot use the image: {{ cause }}', zh: '无法使用该镜像：{{ cause }}'}
      suggestion: {en: 'Correct the image or its start command, and publish it again.', zh: 请修正镜像或其启动命令后重新发布。}

E2001:
  exit: 4
  from: [sandbox create, once, up, sandbox snapshot delete, template]
  about: {en: No such template or snapshot, zh: 模板或快照不存在}
  cases:
    template_not_found:
      message: {en: "Template {{ template }} wasn't found", zh: '找不到模板 {{ template }}'}
      suggestion: {en: "Check the name, and on Alibaba Cloud the region. 'abx template list' shows those that exist.", zh: 请检查名称；在阿里云上还需检查地域。“abx template list”会列出现有的模板。}
    not_in_index:
      message: {en: "Template {{ name }} wasn't found in the index", zh: '索引中找不到模板 {{ name }}'}
      suggestion: {en: "Look for it with 'abx template search', or give owner/repo.", zh: 请用“abx template search”查找，或直接给出 owner/repo。}
    source_not_found:
      message: {en: "{{ source }} wasn't found", zh: '找不到 {{ source }}'}
      suggestion: {en: "Check each part of it. A private repository needs 'abx config set github_token'.", zh: 请检查其中的每一部分。私有仓库需要先运行“abx config set github_token”。}
    snapshot_not_found:
      message: {en: "Snapshot {{ snapshot }} wasn't found", zh: '找不到快照 {{ snapshot }}'}
      suggestion: {en: "'abx sandbox snapshot list' shows those that exist.", zh: “abx sandbox snapshot list”会列出现有的快照。}
    image_not_found:
      message: {en: "Image {{ image }} wasn't found: {{ cause }}", zh: '找不到镜像 {{ image }}：{{ cause }}'}
      suggestion: {en: Check its name and tag., zh: 请检查名称和标签。}

E2002:
  exit: 6
  from: [service]
  about: {en: A quota or rate limit was reached, zh: 达到配额或速率上限}
  cases:
    rate_limited:
      message: {en: '{{ host }} is limiting requests (429): {{ reason }}', zh: '{{ host }} 正在限制请求（429）：{{ reason }}'}
      suggestion: {en: 'Try again later, or kill sandboxes that you no longer need.', zh: 请稍后重试，或终止不再需要的沙箱。}
    plugin_over_quota:
      message: {en: 'Provider {{ provider }} has reached a quota: {{ reason }}', zh: '提供方 {{ provider }} 已达到配额上限：{{ reason }}'}
      suggestion: {en: 'Try again later, or kill sandboxes that you no longer need.', zh: '请稍后重试，或终止不再需要的沙箱。'}
    too_many_sandboxes:
      message: {en: 'A client may have {{ limit }} sandboxes', zh: '每个客户端最多可有 {{ limit }} 个沙箱'}
      suggestion: {en: 'End some with kill_sandbox.', zh: '请用 kill_sandbox 终止一些沙箱。'}

E2003:
  exit: 1
  from: [service]
  about: {en: 'The region is not available; only a plugin says so', zh: '地域不可用；仅由插件报告'}
  cases: {}

E2004:
  exit: 1
  from: [template search, template scaffold, template deploy, template build, template install, sandbox create]
  about: {en: A template's manifest is malformed, zh: 模板清单格式有误}
  cases:
    manifest_missing:
      message: {en: '{{ source }} has no template.yaml', zh: '{{ source }} 中没有 template.yaml'}
      suggestion: {en: "Name the template's own directory, as in owner/repo//subdir. To make a template of a project, use 'abx template scaffold --adopt'.", zh: 请指定模板所在的目录，例如 owner/repo//subdir。要把现有项目变成模板，请使用“abx template scaffold --adopt”。}
    manifest_malformed:
      message: {en: 'Cannot use {{ path }}: {{ cause }}', zh: '无法使用 {{ path }}：{{ cause }}'}
      suggestion: {en: 'Correct the file, or install the template again.', zh: 请修正该文件，或重新安装模板。}

E2005:
  exit: 1
  from: [template scaffold, sandbox create]
  about: {en: Qwen Code is not installed, zh: 未安装 Qwen Code}
  cases:
    qwen_missing:
      message: {en: 'Cannot start Qwen Code ({{ program }}): {{ cause }}', zh: '无法启动 Qwen Code（{{ program }}）：{{ cause }}'}
      suggestion:
        en: "With Node 22 or later, run: npm install -g @qwen-code/qwen-code. Or name it in ABX_QWEN_CODE_BIN."
        zh: 请在 Node 22 及以上版本中运行：npm install -g @qwen-code/qwen-code。也可以用 ABX_QWEN_CODE_BIN 指定其位置。

E2006:
  exit: 1
  from: [template scaffold, sandbox create]
  about: {en: No key for the language model, zh: 缺少大模型的密钥}
  cases:
    no_llm_key:
      message: {en: No API key for the language model is set, zh: 未设置大模型的 API 密钥}
      suggestion: {en: "Run 'abx config init --llm', or set ABX_LLM_API_KEY.", zh: 请运行“abx config init --llm”，或设置 ABX_LLM_API_KEY。}

E2007:
  exit: 1
  from: [template scaffold, sandbox create]
  about: {en: A template could not be generated, zh: 模板生成失败}
  cases:
    generator_failed:
      message: {en: 'Qwen Code failed: {{ cause }}', zh: 'Qwen Code 运行失败：{{ cause }}'}
      suggestion: {en: 'Check llm_api_key, llm_base_url and llm_model. It needs Node 22, and was tested at version 0.24.4.', zh: 请检查 llm_api_key、llm_base_url 和 llm_model。它需要 Node 22，已测试的版本为 0.24.4。}
    generated_unusable:
      message: {en: 'What the model wrote cannot be used: {{ problem }}', zh: '模型生成的内容无法使用：{{ problem }}'}
      suggestion: {en: 'Try again with more detail, or with another llm_model.', zh: 请补充更多细节后重试，或换一个 llm_model。}

E2009:
  exit: 4
  from: [sandbox-ref, sandbox create, once, up]
  about: {en: No such sandbox, zh: 沙箱不存在}
  cases:
    sandbox_not_found:
      message: {en: "Sandbox {{ sandbox }} wasn't found", zh: '找不到沙箱 {{ sandbox }}'}
      suggestion: {en: "It may have reached its timeout. 'abx list' shows those that run.", zh: 它可能已经超时。“abx list”会列出正在运行的沙箱。}

E2010:
  exit: 1
  from: [sandbox-ref]
  about: {en: The sandbox is paused, zh: 沙箱已暂停}
  cases:
    sandbox_paused:
      message: {en: 'Sandbox {{ sandbox }} is paused', zh: '沙箱 {{ sandbox }} 已暂停'}
      suggestion: {en: "Wake it with 'abx sandbox resume {{ sandbox }}'.", zh: '可用“abx sandbox resume {{ sandbox }}”恢复。'}

E3000:
  exit: 1
  from: [sandbox-ref, sandbox create, once]
  about: {en: A command could not be seen through, zh: 命令未能完整执行}
  cases:
    command_lost:
      message:
        en: 'Lost the command (pid {{ pid }}), so its exit status is unknown: {{ cause }}'
        zh: '与命令（pid {{ pid }}）的连接已丢失，无法得知其退出状态：{{ cause }}'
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
    job_lost:
      message: {en: 'Job {{ job }} has ended and left no status', zh: '任务 {{ job }} 已结束，但没有留下退出状态'}
      suggestion: {en: 'Its keeper was killed, the sandbox was restarted, or the disk was full. ''abx job logs'' has the output.', zh: '可能是看护进程被终止、沙箱重启过，或磁盘已满。可用“abx job logs”查看输出。'}
    job_not_stopped:
      message: {en: 'Job {{ job }} still runs after SIGKILL', zh: '发送 SIGKILL 后任务 {{ job }} 仍在运行'}
      suggestion: {en: 'It may have changed its user. ''abx kill'' ends the whole sandbox.', zh: '它可能已切换用户。“abx kill”可以终止整个沙箱。'}

E3001:
  exit: 5
  from: [service, template search, template scaffold]
  about: {en: Timeout, zh: 超时}
  cases:
    request_timed_out:
      message: {en: '{{ host }} did not answer within {{ seconds }} s', zh: '{{ host }} 在 {{ seconds }} 秒内没有响应'}
      suggestion: {en: 'Try again, or allow more time with ABX_HTTP_TIMEOUT.', zh: 请重试，或通过 ABX_HTTP_TIMEOUT 延长等待时间。}
    command_timed_out:
      message: {en: 'The command was killed after {{ seconds }} s', zh: '命令在 {{ seconds }} 秒后被终止'}
      suggestion: {en: 'Give a longer timeout. To leave it running, write (COMMAND) >/tmp/log 2>&1 &', zh: '请指定更长的 timeout。要让它在后台运行，请写成 (COMMAND) >/tmp/log 2>&1 &'}

E3002:
  exit: 1
  from: [sandbox command]
  about: {en: A named command failed, zh: 具名命令执行失败}
  cases:
    named_command_failed:
      message: {en: '{{ kind }}: {{ reason }}', zh: '{{ kind }}：{{ reason }}'}
      suggestion: &list_commands {en: "'abx sandbox command list' shows the commands and their arguments.", zh: “abx sandbox command list”会列出各个命令及其参数。}

E3005:
  exit: 2
  from: [sandbox command run]
  about: {en: No such named command, zh: 具名命令不存在}
  cases:
    named_command_not_found:
      message: {en: 'CommandNotFoundError: {{ reason }}', zh: 'CommandNotFoundError：{{ reason }}'}
      suggestion: *list_commands

E3006:
  exit: 1
  from: [sandbox-ref, sandbox create, once]
  about: {en: The sandbox could not carry out a request, zh: 沙箱无法执行请求}
  cases:
    envd_failed:
      message: {en: 'The sandbox could not do that: {{ reason }}', zh: '沙箱无法执行该操作：{{ reason }}'}
      suggestion: {en: "Check the paths given, and that 'abx info' shows the sandbox running.", zh: 请检查所给的路径，并用“abx info”确认沙箱正在运行。}

E3007:
  exit: 4
  from: [sandbox process, job]
  about: {en: No such process in the sandbox, zh: 沙箱中不存在该进程}
  cases:
    process_not_found:
      message: {en: 'Process {{ pid }} was not found', zh: '找不到进程 {{ pid }}'}
      suggestion: {en: "'abx sandbox process list' shows those that can be signalled.", zh: “abx sandbox process list”会列出可以发送信号的进程。}
    job_not_found:
      message: {en: 'The sandbox has no job {{ job }}', zh: '沙箱中没有任务 {{ job }}'}
      suggestion: {en: '''abx job list'' shows them. A job started with --user needs it here too.', zh: '可用“abx job list”查看任务。用 --user 启动的任务，这里也要指定 --user。'}

E4000:
  exit: 1
  from: [all]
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
    too_large_for_plugin:
      message: {en: '{{ what }} is too large for plugin {{ provider }}, whose messages carry just under 6 MiB', zh: '{{ what }} 过大：插件 {{ provider }} 的一条消息最多只能传输约 6 MiB'}
      suggestion: {en: 'Split it, or have the sandbox fetch or send it itself with ''abx exec''.', zh: '请将其拆分，或用“abx exec”让沙箱自行下载或上传。'}
    file_too_large_for_tool:
      message: {en: '{{ path }} is larger than {{ limit }} MiB', zh: '{{ path }} 超过 {{ limit }} MiB'}
      suggestion: {en: 'Take a part of it with run_command.', zh: '请用 run_command 读取其中的一部分。'}
    file_is_binary:
      message: {en: '{{ path }} is not UTF-8 text', zh: '{{ path }} 不是 UTF-8 文本'}
      suggestion: {en: 'Read it with the encoding base64.', zh: '请使用 base64 编码读取。'}
    sync_kinds_differ:
      message: {en: '{{ path }} is a directory on one side only', zh: '{{ path }} 只在一侧是目录'}
      suggestion: {en: 'Nothing was changed. Add --delete to replace it.', zh: '未做任何更改。加上 --delete 即可替换它。'}

E4001:
  exit: 4
  from: [sandbox files, sandbox upload, sandbox download, sync, once]
  about: {en: No such file in the sandbox, zh: 沙箱中不存在该文件}
  cases:
    remote_path_missing:
      message: {en: '{{ path }} was not found in the sandbox', zh: '沙箱中找不到 {{ path }}'}
      suggestion: {en: "A relative path starts at the user's home directory.", zh: 相对路径以用户的主目录为起点。}

E4002:
  exit: 1
  from: [sandbox files, sandbox upload, sandbox download, sync, once]
  about: {en: No permission for a file in the sandbox, zh: 无权访问沙箱中的文件}
  cases:
    remote_path_denied:
      message: {en: 'No permission for {{ path }} in the sandbox: {{ reason }}', zh: '无权访问沙箱中的 {{ path }}：{{ reason }}'}
      suggestion: {en: "Choose a path that can be written to, such as the user's home.", zh: 请换一个可写的路径，例如用户的主目录。}

E5000:
  exit: 1
  from: [service, template search, template scaffold]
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
      message: {en: "The service's reply cannot be understood: {{ cause }}", zh: '无法解析服务的响应：{{ cause }}'}
      suggestion: *check_endpoint

E5001:
  exit: 1
  from: [service, template search, template scaffold]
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
    nothing_listens:
      message: {en: 'Nothing listens on port {{ port }} of sandbox {{ sandbox }}', zh: '沙箱 {{ sandbox }} 的 {{ port }} 端口没有程序监听'}
      suggestion: {en: 'Start the server with ''abx job start''.', zh: '请用“abx job start”启动服务。'}

E5003:
  exit: 1
  from: [service, template search, template scaffold]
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

E7010:
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template create, template from-image]
  about: {en: The service could not build the template, zh: 服务无法构建模板}
  cases:
    registration_failed:
      message: {en: 'The template could not be registered: {{ reason }}', zh: '无法注册模板：{{ reason }}'}
      suggestion: {en: 'Check the options; --verbose shows each request.', zh: 请检查各个选项；--verbose 会显示每个请求。}
    template_build_failed:
      message: {en: 'Template build failed ({{ template }}): {{ reason }}', zh: '模板构建失败（{{ template }}）：{{ reason }}'}
      suggestion: {en: "Correct that and build again, or remove it with 'abx template delete {{ template }}'.", zh: '请修正后重新构建，或用“abx template delete {{ template }}”删除它。'}

E7011:
  exit: 5
  from: [template deploy, template build, template install, sandbox create, template create]
  about: {en: The template was not ready in time, zh: 模板未能按时就绪}
  cases:
    template_build_timed_out:
      message: {en: 'Template {{ template }} was not ready after {{ seconds }} s', zh: '模板 {{ template }} 在 {{ seconds }} 秒后仍未就绪'}
      suggestion: {en: "The build goes on; follow it with 'abx template info {{ template }}'.", zh: '构建仍在继续；可用“abx template info {{ template }}”查看。'}

E7012:
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template from-image]
  about: {en: A template of that name exists, zh: 已存在同名模板}
  cases:
    template_exists:
      message: {en: 'Template {{ name }} exists and was not replaced: {{ reason }}', zh: '模板 {{ name }} 已存在，未被替换：{{ reason }}'}
      suggestion: {en: "Choose another name, or remove the old one with 'abx template delete'.", zh: 请换一个名称，或用“abx template delete”删除原有模板。}

E7020:
  exit: 1
  from: [template deploy, template build, template push, template install, sandbox create, template create, template migrate]
  about: {en: The image could not be built, zh: 镜像构建失败}
  cases:
    image_build_failed:
      message: {en: "'{{ command }}' failed", zh: '“{{ command }}”失败'}
      suggestion: {en: 'Correct the Dockerfile or the name of the image; --verbose shows all the output.', zh: 请修正 Dockerfile 或镜像名称；--verbose 会显示完整输出。}
    dockerfile_unusable:
      message: {en: '{{ place }}: {{ problem }}', zh: '{{ place }}：{{ problem }}'}
      suggestion: {en: "Change that line, or build with Docker or Podman through 'abx deploy'.", zh: 请修改该行，或通过“abx deploy”用 Docker 或 Podman 构建。}

E7021:
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template push, template from-image]
  about: {en: An image could not be pushed or pulled, zh: 镜像推送或拉取失败}
  cases:
    push_failed:
      message: {en: 'Cannot push {{ image }}', zh: '无法推送 {{ image }}'}
      suggestion: {en: 'Check that the namespace exists and is yours, and run this again; finished layers are not sent twice.', zh: 请确认该命名空间存在且属于您，然后重新运行；已完成的层不会重复上传。}
    pull_failed:
      message: {en: 'Cannot pull {{ image }}: {{ cause }}', zh: '无法拉取 {{ image }}：{{ cause }}'}
      suggestion: {en: 'Check the network, HTTPS_PROXY and SSL_CERT_FILE; finished layers are kept for the next try.', zh: 请检查网络、HTTPS_PROXY 和 SSL_CERT_FILE；已完成的层会保留供下次使用。}

E7022:
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template push, template from-image]
  about: {en: The registry refused the login, zh: 镜像仓库拒绝登录}
  cases:
    login_failed:
      message: {en: 'Cannot log in to {{ registry }}: {{ cause }}', zh: '无法登录 {{ registry }}：{{ cause }}'}
      suggestion:
        en: Check the user and password, or the AccessKey. A newer personal instance has its own host, which --acr-registry names.
        zh: 请检查用户名和密码或 AccessKey。较新的个人版实例有独立的主机名，需用 --acr-registry 指定。
    pull_denied:
      message: {en: 'The registry does not let you read {{ image }}', zh: '镜像仓库不允许读取 {{ image }}'}
      suggestion: {en: 'Check the name, and give --registry-username and --registry-password if it is private.', zh: 请检查名称；私有镜像需要提供 --registry-username 和 --registry-password。}

E7023:
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template push]
  about: {en: No container engine is running, zh: 没有可用的容器引擎}
  cases:
    no_engine:
      message: {en: Neither Docker nor Podman answers, zh: Docker 和 Podman 均无响应}
      suggestion: {en: "Install one and start it. An image that is already in a registry needs neither: see 'abx template from-image'.", zh: 请安装并启动其中之一。如果镜像已在仓库中，则两者都不需要，见“abx template from-image”。}

E8000:
  exit: 1
  from: [service]
  about: {en: 'A provider failed', zh: '提供方出错'}
  cases:
    plugin_failed:
      message: {en: 'Provider {{ provider }} failed: {{ reason }}', zh: '提供方 {{ provider }} 出错：{{ reason }}'}
      suggestion: {en: '''abx provider doctor {{ provider }}'' checks it, and --verbose shows each call.', zh: '可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。'}

E8001:
  exit: 4
  from: [all]
  about: {en: No such provider, zh: 提供方不存在}
  cases:
    provider_not_found:
      message: {en: "No such provider '{{ provider }}'", zh: '未知提供方“{{ provider }}”'}
      suggestion: {en: 'Set --provider or ABX_PROVIDER to one of: {{ known }}', zh: '请将 --provider 或 ABX_PROVIDER 设为以下之一：{{ known }}'}

E8002:
  exit: 2
  from: [all]
  about: {en: 'A provider''s option or setting is wrong', zh: '提供方的选项或配置有误'}
  cases:
    plugin_refused:
      message: {en: 'Provider {{ provider }} refused the request: {{ reason }}', zh: '提供方 {{ provider }} 拒绝了请求：{{ reason }}'}
      suggestion: {en: 'Check the arguments, and ''abx provider config {{ provider }} list''.', zh: '请检查参数，并查看“abx provider config {{ provider }} list”。'}
    provider_key_unknown:
      message: {en: 'Provider {{ provider }} has no such setting', zh: '提供方 {{ provider }} 没有该配置项'}
      suggestion: {en: 'Its settings are: {{ known }}', zh: '它的配置项：{{ known }}'}
    provider_setting_invalid:
      message: {en: '{{ name }} in {{ place }} is invalid: {{ problem }}', zh: '{{ name }} 无效（{{ place }}）：{{ problem }}'}
      suggestion: {en: 'Correct it there. ''abx provider config list'' shows the settings and their types.', zh: '请在该处更正。“abx provider config list”会列出各配置项及其类型。'}
    provider_setting_missing:
      message: {en: 'Provider {{ provider }} needs the setting {{ key }}', zh: '提供方 {{ provider }} 需要配置项 {{ key }}'}
      suggestion: {en: 'Run: abx provider config {{ provider }} set {{ key }}', zh: '请运行：abx provider config {{ provider }} set {{ key }}'}
    provider_value_needed:
      message: {en: 'There is no terminal to ask at', zh: '当前没有可交互的终端'}
      suggestion: {en: 'Run: abx provider config {{ provider }} set KEY VALUE', zh: '请运行：abx provider config {{ provider }} set KEY VALUE'}
    provider_config_misused:
      message: {en: 'The action or its arguments are wrong', zh: '操作或其参数有误'}
      suggestion: {en: 'After the id write list, get KEY, set KEY [VALUE], unset KEY or init.', zh: '请在 ID 之后写 list、get KEY、set KEY [VALUE]、unset KEY 或 init。'}
    reference_incomplete:
      message: {en: '''{{ reference }}'' lacks one of its sides', zh: '“{{ reference }}”不完整'}
      suggestion: {en: 'Write provider:id, or the id alone.', zh: '请写成 provider:id，或只写 ID。'}

E8003:
  exit: 1
  from: [provider]
  about: {en: 'The provider is already installed, or is built in', zh: '提供方已安装或是内置的'}
  cases:
    plugin_exists:
      message: {en: 'Provider {{ provider }} is already installed', zh: '提供方 {{ provider }} 已安装'}
      suggestion: {en: 'Add --force to replace it, or use ''abx provider update''.', zh: '加上 --force 可替换它，也可以使用“abx provider update”。'}
    provider_built_in:
      message: {en: 'Provider {{ provider }} is built in', zh: '{{ provider }} 是内置提供方'}
      suggestion: {en: 'It cannot be installed, updated or removed.', zh: '它不能被安装、更新或卸载。'}

E8004:
  exit: 1
  from: [service, mcp deploy]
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
    builds_not_served:
      message: {en: abx does not serve E2B's template builds, zh: abx 不提供 E2B 的模板构建接口}
      suggestion: {en: "Build a template with 'abx deploy', or make one of an image with 'abx template from-image'.", zh: 请用“abx deploy”构建模板，或用“abx template from-image”从镜像创建。}
    cannot_publish:
      message: {en: 'Provider {{ provider }} cannot be published to in this way', zh: '无法以这种方式发布到提供方 {{ provider }}'}
      suggestion: {en: "Choose another with --provider. A service with E2B's build routes takes 'abx template create'.", zh: 请用 --provider 选择其他提供方。提供 E2B 构建接口的服务可以使用“abx template create”。}
    stdin_not_carried:
      message: {en: 'This provider cannot carry a command''s standard input', zh: '该提供方无法传递命令的标准输入'}
      suggestion: {en: 'Upload it as a file, or add < /dev/null if the command needs none.', zh: '请将其作为文件上传；如果命令不需要输入，请加上 < /dev/null。'}
    base_is_built_in:
      message: {en: 'Template base is built in', zh: 'base 是内置模板'}
      suggestion: {en: 'It takes no room, and cannot be deleted.', zh: '它不占用空间，也不能删除。'}
    no_url:
      message: {en: 'Sandbox {{ sandbox }} has no URL for port {{ port }}', zh: '沙箱 {{ sandbox }} 的 {{ port }} 端口没有 URL'}
      suggestion: {en: 'Use ''abx forward {{ sandbox }} {{ port }}''.', zh: '请使用“abx forward {{ sandbox }} {{ port }}”。'}
    image_lacks:
      message: {en: 'For ''{{ command }}'' the sandbox needs one of: {{ programs }}', zh: '“{{ command }}”需要沙箱中有以下程序之一：{{ programs }}'}
      suggestion: {en: 'Install it there, or use a template that has it.', zh: '请在沙箱中安装，或换用含有它的模板。'}
    names_not_enforced:
      message: {en: 'Provider {{ provider }} cannot enforce rules for host names', zh: '提供方 {{ provider }} 无法按域名限制网络'}
      suggestion: {en: 'No sandbox was created. Give --allow-host addresses or CIDR ranges.', zh: '未创建沙箱。请为 --allow-host 指定 IP 地址或 CIDR 网段。'}
    rules_not_confirmed:
      message: {en: 'Provider {{ provider }} did not confirm the network rules', zh: '提供方 {{ provider }} 未确认网络规则已生效'}
      suggestion: {en: 'The sandbox was removed. Choose another provider, or leave the rules out.', zh: '沙箱已删除。请换用其他提供方，或去掉网络规则。'}

E8005:
  exit: 4
  from: [service]
  about: {en: 'The provider did not find something', zh: '提供方找不到所需的资源'}
  cases:
    plugin_found_nothing:
      message: {en: 'Provider {{ provider }} found nothing: {{ reason }}', zh: '提供方 {{ provider }} 找不到目标：{{ reason }}'}
      suggestion: {en: 'Check the name or the id.', zh: '请检查名称或 ID。'}

E8010:
  exit: 1
  from: [provider]
  about: {en: 'A plugin could not be fetched or installed', zh: '无法获取或安装插件'}
  cases:
    plugin_install_failed:
      message: {en: 'Cannot install the plugin: {{ cause }}', zh: '无法安装插件：{{ cause }}'}
      suggestion: {en: 'Nothing was changed. Correct that and try again.', zh: '未做任何更改。请修正后重试。'}
    plugin_fetch_failed:
      message: {en: 'Cannot fetch the plugin: {{ cause }}', zh: '无法获取插件：{{ cause }}'}
      suggestion: {en: 'Check git, the URL, the ref and the directory. Redirects and passwords are not used; for a private repository use ssh or a clone.', zh: '请检查 git、地址、引用和目录。不会跟随重定向，也不会使用密码；私有仓库请使用 ssh 或本地克隆。'}
    plugin_not_from_git:
      message: {en: 'Provider {{ provider }} did not come from git', zh: '提供方 {{ provider }} 不是从 git 安装的'}
      suggestion: {en: 'Install it again with ''abx provider install --force''.', zh: '请用“abx provider install --force”重新安装。'}
    plugin_store_failed:
      message: {en: 'Cannot change {{ path }}: {{ cause }}', zh: '无法修改 {{ path }}：{{ cause }}'}
      suggestion: {en: 'Check its permissions and the free space, and try again.', zh: '请检查权限和剩余空间后重试。'}
    receipt_unreadable:
      message: {en: 'Cannot read {{ path }}: {{ cause }}', zh: '无法读取 {{ path }}：{{ cause }}'}
      suggestion: {en: 'Install it again with --force, or run ''abx provider uninstall {{ provider }}''.', zh: '请加上 --force 重新安装，或运行“abx provider uninstall {{ provider }}”。'}

E8011:
  exit: 1
  from: [service, provider]
  about: {en: 'A plugin''s files do not have their digest', zh: '插件文件与摘要不符'}
  cases:
    plugin_changed:
      message: {en: 'The files of provider {{ provider }} have changed since it was installed ({{ found }})', zh: '提供方 {{ provider }} 的文件在安装后被改动过（{{ found }}）'}
      suggestion: {en: 'It was not started. To restore it, run: abx provider install --force {{ source }}', zh: '未启动该插件。如需恢复，请运行：abx provider install --force {{ source }}'}
    plugin_digest_differs:
      message: {en: 'The digest of these files is {{ found }}, not the one given', zh: '这些文件的摘要是 {{ found }}，与给定的不符'}
      suggestion: {en: 'Nothing was installed. Check the source and --sha256.', zh: '未安装任何内容。请检查来源和 --sha256。'}

E8012:
  exit: 2
  from: [provider]
  about: {en: 'Consent, a pin or a safe transport is missing', zh: '缺少同意、版本固定或安全的传输方式'}
  cases:
    plugin_consent_needed:
      message: {en: 'This needs your consent, which was not given', zh: '该操作需要您的同意，但未获同意'}
      suggestion: {en: 'Answer yes at a terminal, or add --yes. With --link, only --yes will do.', zh: '请在终端中确认，或加上 --yes；使用 --link 时必须加上 --yes。'}
    plugin_unpinned:
      message: {en: 'A branch or a tag may change, and nobody is asked', zh: '分支或标签的内容可能变化，且无人确认'}
      suggestion: {en: 'Pin it with --ref {{ commit }}, or add --allow-unpinned.', zh: '请用 --ref {{ commit }} 固定版本，或加上 --allow-unpinned。'}
    plugin_transport_insecure:
      message: {en: '{{ scheme }}:// does not prove where the files come from', zh: '{{ scheme }}:// 无法证明文件的来源'}
      suggestion: {en: 'Use https:// or ssh://, or add --allow-insecure-transport.', zh: '请使用 https:// 或 ssh://，或加上 --allow-insecure-transport。'}
    plugin_source_refused:
      message: {en: 'That source is refused: {{ problem }}', zh: '该来源被拒绝：{{ problem }}'}
      suggestion: {en: 'Give a directory, owner/repo, https://host/path, ssh://host/path or user@host:path.', zh: '请给出目录、owner/repo、https://host/path、ssh://host/path 或 user@host:path。'}

E8013:
  exit: 1
  from: [service, provider]
  about: {en: 'A plugin needs another version or protocol', zh: '插件需要其他版本或协议'}
  cases:
    plugin_incompatible:
      message: {en: 'Plugin {{ provider }} cannot run here: {{ problem }}', zh: '插件 {{ provider }} 无法在此运行：{{ problem }}'}
      suggestion: {en: 'Upgrade abx, or install another version of the plugin with --ref.', zh: '请升级 abx，或用 --ref 安装该插件的其他版本。'}
    plugin_needs_javascript:
      message: {en: 'Plugin {{ provider }} does not serve EPP/1 when it is started as ''node {{ entry }}'', and abx cannot import it: {{ cause }}', zh: '插件 {{ provider }} 以“node {{ entry }}”启动时不提供 EPP/1，而 abx 无法导入它：{{ cause }}'}
      suggestion: {en: 'For E2B, CubeSandbox or another compatible service, use ''--provider e2b-api''.', zh: '对于 E2B、CubeSandbox 或其他兼容服务，请使用“--provider e2b-api”。'}

E8014:
  exit: 1
  from: [service, provider]
  about: {en: 'A plugin''s manifest is missing or invalid', zh: '插件清单缺失或无效'}
  cases:
    plugin_manifest_missing:
      message: {en: '{{ source }} has no abx-provider.toml', zh: '{{ source }} 中没有 abx-provider.toml'}
      suggestion: {en: 'Name the plugin''s own directory, as in owner/repo//subdir.', zh: '请指定插件所在的目录，例如 owner/repo//subdir。'}
    plugin_manifest_invalid:
      message: {en: 'Cannot use abx-provider.toml: {{ problem }}', zh: '无法使用 abx-provider.toml：{{ problem }}'}
      suggestion: {en: 'docs/writing-a-plugin.md has the rules.', zh: '规则见 docs/writing-a-plugin.md。'}
    plugin_link_broken:
      message: {en: 'Provider {{ provider }} is linked to {{ path }}, which is gone', zh: '提供方 {{ provider }} 链接到的 {{ path }} 已不存在'}
      suggestion: {en: 'Link it again with ''abx provider install DIR --link --force --yes''.', zh: '请用“abx provider install DIR --link --force --yes”重新链接。'}

E8020:
  exit: 1
  from: [service, provider install, provider update]
  about: {en: 'A plugin broke the protocol', zh: '插件违反了协议'}
  cases:
    plugin_broke_protocol:
      message: {en: 'Provider {{ provider }} broke the protocol: {{ reason }}', zh: '提供方 {{ provider }} 违反了协议：{{ reason }}'}
      suggestion: {en: '''abx provider doctor {{ provider }}'' checks it, and --verbose shows each call.', zh: '可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。'}

E8021:
  exit: 1
  from: [service, provider install, provider update]
  about: {en: 'A plugin did not start, or died', zh: '插件未能启动或已退出'}
  cases:
    plugin_did_not_start:
      message: {en: 'Provider {{ provider }} did not start: {{ reason }}', zh: '提供方 {{ provider }} 未能启动：{{ reason }}'}
      suggestion: {en: 'Install the program that ''abx provider info {{ provider }}'' names under Runtime.', zh: '请安装“abx provider info {{ provider }}”中“运行方式”所指的程序。'}
    plugin_died:
      message: {en: 'Provider {{ provider }} ended unexpectedly: {{ reason }}', zh: '提供方 {{ provider }} 意外退出：{{ reason }}'}
      suggestion: {en: '''abx provider doctor {{ provider }}'' checks it, and --verbose shows each call.', zh: '可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。'}

E8022:
  exit: 5
  from: [service, provider install, provider update]
  about: {en: 'A plugin did not answer in time', zh: '插件未能按时响应'}
  cases:
    plugin_timed_out:
      message: {en: 'Provider {{ provider }} did not answer {{ method }} within {{ seconds }} s', zh: '提供方 {{ provider }} 在 {{ seconds }} 秒内没有响应 {{ method }}'}
      suggestion: {en: '''abx provider doctor {{ provider }}'' checks it, and --verbose shows each call.', zh: '可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。'}
    plugin_gave_up:
      message: {en: 'Provider {{ provider }} timed out: {{ reason }}', zh: '提供方 {{ provider }} 超时：{{ reason }}'}
      suggestion: {en: '''abx provider doctor {{ provider }}'' checks it, and --verbose shows each call.', zh: '可用“abx provider doctor {{ provider }}”检查；--verbose 会显示每次调用。'}

E8030:
  exit: 2
  from: [sandbox-ref]
  about: {en: 'A reference names another provider', zh: '引用指向了另一个提供方'}
  cases:
    reference_conflict:
      message: {en: 'A reference names provider {{ provider }}, but {{ other }} is chosen too', zh: '引用指定了提供方 {{ provider }}，但同时还选择了 {{ other }}'}
      suggestion: {en: 'Use one provider in a command.', zh: '一条命令只能使用一个提供方。'}
