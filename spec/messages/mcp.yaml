# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about the MCP server and its tools.
errors:
  mcp_did_not_start:
    code: General
    message:
      en: The MCP server did not start ({{ status }})
      zh: MCP 服务未能启动（{{ status }}）
    suggestion:
      en: Its log is {{ path }}.
      zh: 日志位于 {{ path }}。
  mcp_did_not_stop:
    code: General
    message:
      en: MCP server {{ pid }} is still running after {{ seconds }} s
      zh: MCP 服务 {{ pid }} 在 {{ seconds }} 秒后仍在运行
    suggestion:
      en: Run this again to stop it at once. Its sandboxes then end at their timeout.
      zh: 再次运行此命令可立即停止它，其沙箱会在超时后自行结束。
  ide_file_unusable:
    code: General
    message:
      en: 'Cannot change {{ path }}: {{ cause }}'
      zh: 无法修改 {{ path }}：{{ cause }}
    suggestion:
      en: The file was not changed. Correct it or move it away, then try again.
      zh: 文件保持原样。请修正或移走该文件后重试。
  binary_unfit:
    code: General
    message:
      en: "Function Compute could not start {{ path }}: {{ problem }}"
      zh: 函数计算无法启动 {{ path }}：{{ problem }}
    suggestion:
      en: >-
        Give --binary a static abx for Linux on x86-64. It is in the release archive abx-VERSION-x86_64-linux.tar.gz.
        Or, on such a machine or in the Docker image rust with --platform linux/amd64, run 'cargo rustc --release
        --locked --bin abx -- -C target-feature=+crt-static' in abx's source; the result is target/release/abx.
      zh: 请用 --binary 指定静态链接的 Linux x86-64 版 abx。发行包 abx-VERSION-x86_64-linux.tar.gz 中就有；也可以在这类机器上，或在以 --platform linux/amd64 启动的 Docker 镜像 rust 中，进入 abx 源码目录运行“cargo rustc --release --locked --bin abx -- -C target-feature=+crt-static”，得到 target/release/abx。
  mcp_token_needed:
    code: Usage
    message:
      en: The MCP server needs a token to listen on an address other than loopback
      zh: 在非回环地址上运行 MCP 服务必须设置令牌
    suggestion:
      en: Set ABX_MCP_AUTH_TOKEN, or give --auth-token.
      zh: 请设置 ABX_MCP_AUTH_TOKEN，或指定 --auth-token。
  mcp_deploy_needs_token:
    code: Usage
    message:
      en: The function needs a Bearer token
      zh: 该函数需要 Bearer 令牌
    suggestion:
      en: Add --generate-token, give --auth-token-file a file that has one, or set ABX_MCP_AUTH_TOKEN.
      zh: 请加上 --generate-token，用 --auth-token-file 指定含有令牌的文件，或设置 ABX_MCP_AUTH_TOKEN。
  output_directory_in_use:
    code: Usage
    message:
      en: '{{ path }} is not an empty directory'
      zh: '{{ path }} 不是空目录'
    suggestion:
      en: Give --output-dir a new or empty directory.
      zh: 请为 --output-dir 指定一个不存在或为空的目录。
  tool_argument_invalid:
    code: Usage
    message:
      en: 'Invalid argument {{ name }}: {{ problem }}'
      zh: 参数 {{ name }} 无效：{{ problem }}
    suggestion:
      en: tools/list has each tool's arguments.
      zh: 各工具的参数见 tools/list。
  no_default_sandbox:
    code: Usage
    message:
      en: This protocol version has no sessions over HTTP, so you have no default sandbox
      zh: 该协议版本在 HTTP 上没有会话，因此没有默认沙箱
    suggestion:
      en: Call create_sandbox, pass its sandbox_id to each tool, and end with kill_sandbox.
      zh: 请先调用 create_sandbox，在每次调用中传入其 sandbox_id，最后调用 kill_sandbox。
  no_home:
    code: InvalidSetting
    message:
      en: There is no home directory to keep ~/.abx in
      zh: 找不到用于存放 ~/.abx 的主目录
    suggestion:
      en: Set HOME to a directory that you can write to.
      zh: 请将 HOME 设为一个可写的目录。
  too_many_sandboxes:
    code: RateLimited
    message:
      en: A client may have at most {{ limit }} sandboxes
      zh: 每个客户端最多可有 {{ limit }} 个沙箱
    suggestion:
      en: End some with kill_sandbox.
      zh: 请用 kill_sandbox 终止一些沙箱。
  command_timed_out:
    code: Timeout
    message:
      en: The command was killed after {{ seconds }} s
      zh: 命令在 {{ seconds }} 秒后被终止
    suggestion:
      en: Give a longer timeout. To leave it running, write (COMMAND) >/tmp/log 2>&1 &
      zh: 请指定更长的 timeout。要让它在后台运行，请写成 (COMMAND) >/tmp/log 2>&1 &
  file_too_large_for_tool:
    code: FileFailed
    message:
      en: '{{ path }} is larger than {{ limit }} MiB'
      zh: '{{ path }} 超过 {{ limit }} MiB'
    suggestion:
      en: Read a part of it with run_command.
      zh: 请用 run_command 读取其中的一部分。
  file_is_binary:
    code: FileFailed
    message:
      en: '{{ path }} is not UTF-8 text'
      zh: '{{ path }} 不是 UTF-8 文本'
    suggestion:
      en: Read it with the encoding base64.
      zh: 请使用 base64 编码读取。

messages:
  signal_not_delivered:
    en: 'Could not stop the command: {{ cause }}'
    zh: 无法停止该命令：{{ cause }}
  mcp_serving:
    en: >-
      MCP server on {{ place }}, with provider {{ provider }} and template {{ template }}. Stop it with Ctrl-C or 'abx
      mcp stop'.
    zh: MCP 服务运行于 {{ place }}，提供方为 {{ provider }}，模板为 {{ template }}。按 Ctrl-C 或运行“abx mcp stop”可停止。
  mcp_detached:
    en: MCP server {{ pid }} runs in the background, and logs to {{ path }}. Stop it with 'abx mcp stop'.
    zh: MCP 服务 {{ pid }} 已在后台运行，日志位于 {{ path }}。运行“abx mcp stop”可停止。
  mcp_has_no_token:
    en: No token is set, so any program on this machine can use your sandboxes. Set ABX_MCP_AUTH_TOKEN.
    zh: 未设置令牌，本机的任何程序都能使用您的沙箱。请设置 ABX_MCP_AUTH_TOKEN。
  mcp_instructions:
    en: >-
      These tools work in sandboxes, which are Linux machines apart from the user's. Leave sandbox_id out to use your
      default one. If a result says that you have none, call create_sandbox and pass its id. Heed each notice.
    zh: 这些工具在沙箱中运行；沙箱是独立于用户电脑的 Linux 环境。省略 sandbox_id 即使用默认沙箱。如果结果提示没有默认沙箱，请调用 create_sandbox 并传入其 ID。请留意每条 notice。
  default_replaced:
    en: >-
      Your default sandbox {{ sandbox }} had ended, so this is a new one. Its files, processes, variables and template
      were not kept.
    zh: 默认沙箱 {{ sandbox }} 已结束，当前使用的是新沙箱。原有的文件、进程、环境变量和模板均未保留。
  sandbox_was_throwaway:
    en: This ran in a sandbox of its own, which is gone. To keep state, call create_sandbox and pass its sandbox_id.
    zh: 本次调用使用了一次性沙箱，现已删除。要保留状态，请调用 create_sandbox 并传入其 sandbox_id。
  nothing_is_listed:
    en: This protocol version has no sessions over HTTP, so none can be listed. Keep the ids from create_sandbox.
    zh: 该协议版本在 HTTP 上没有会话，因此无法列出沙箱。请自行保存 create_sandbox 返回的 ID。
  nothing_to_kill:
    en: There is no default sandbox. Give a sandbox_id.
    zh: 没有默认沙箱。请提供 sandbox_id。
  url_is_local:
    en: It works on the machine of the MCP server, for as long as you are connected.
    zh: 该地址只在 MCP 服务所在的机器上有效，断开连接后失效。
  output_may_be_missing:
    en: The connection was cut for a while, so some output may be missing.
    zh: 连接曾经中断，部分输出可能丢失。
  bytes_left_out:
    en: 'bytes left out: {{ count }}'
    zh: 已省略的字节数：{{ count }}
  session_ended:
    en: The session has ended. Initialize a new one.
    zh: 会话已结束。请重新初始化。
  session_not_named:
    en: The header Mcp-Session-Id is missing.
    zh: 缺少 Mcp-Session-Id 请求头。
  post_or_delete:
    en: Use POST or DELETE. This server sends no notifications.
    zh: 请使用 POST 或 DELETE。本服务不发送通知。
  too_many_clients:
    en: The server has as many sessions as --max-clients allows. Try again later.
    zh: 会话数已达到 --max-clients 的上限。请稍后重试。
  body_refused:
    en: A body may have {{ size }} MiB, and take {{ seconds }} s.
    zh: 请求体最大为 {{ size }} MiB，且须在 {{ seconds }} 秒内传完。
  token_wrong:
    en: The Bearer token is missing or wrong.
    zh: Bearer 令牌缺失或错误。
  header_not_allowed:
    en: This {{ header }} is not allowed. The server can list it in {{ variable }}.
    zh: 不允许该 {{ header }}。可在服务端的 {{ variable }} 中添加。
  not_a_request:
    en: This is not one JSON-RPC 2.0 request.
    zh: 这不是单个 JSON-RPC 2.0 请求。
  ide_needs_stored_key:
    en: The IDE will use the API key that 'abx config init' stores, and none from this shell or directory.
    zh: IDE 将使用“abx config init”保存的 API 密钥，而不是当前 shell 或目录中的密钥。
  function_lacks_key:
    en: No API key is set, so the function will have none. Add --api-key.
    zh: 未设置 API 密钥，函数将没有密钥可用。请加上 --api-key。
  function_may_lack_namespaces:
    en: This provider needs Linux namespaces, which Function Compute may not allow.
    zh: 该提供方需要 Linux 命名空间，函数计算可能不允许使用。
  not_a_file:
    en: it is not a regular file
    zh: 不是普通文件
  line_too_long:
    en: a line is longer than 8 MiB
    zh: 有一行超过 8 MiB
  not_one_object:
    en: '{{ name }} is not an object, or is there twice'
    zh: '{{ name }} 不是对象，或出现了两次'
  not_linux_x86:
    en: it is not a program for Linux on x86-64
    zh: 它不是 Linux x86-64 程序
  not_abx:
    en: it is not abx
    zh: 它不是 abx
  other_libc:
    en: it needs a C library other than glibc
    zh: 它依赖 glibc 以外的 C 库
  glibc_too_new:
    en: it needs glibc {{ version }}, and Debian 10 has 2.28
    zh: 它需要 glibc {{ version }}，而 Debian 10 只有 2.28
  not_a_function_name:
    en: write 1 to 64 letters, digits, _ or -, and start with a letter or _
    zh: 请使用 1 至 64 个字母、数字、_ 或 -，并以字母或 _ 开头
  not_a_multiple:
    en: it must be a multiple of {{ step }}
    zh: 必须是 {{ step }} 的倍数
  not_kept_by_deployer:
    en: 'it has a quote, a backslash, $ or #, which Serverless Devs would change'
    zh: '含有引号、反斜杠、$ 或 #，Serverless Devs 会改写这些字符'
  remote_entry:
    en: its entry for abx has a url; remove that entry first
    zh: 其中 abx 的条目含有 url，请先删除该条目
  local_needs_static_binary:
    en: the local provider needs a static binary there
    zh: 在那里使用 local 提供方需要静态链接的程序
