# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# The tools of the MCP server. Their arguments are declared and bound as a command's are.
shared:
  - &sandbox
    name: sandbox_id
    type: sandbox-ref
    required: false
    help: {en: 'Sandbox to use; otherwise your default one, which is created at first use', zh: 要使用的沙箱；未指定时使用默认沙箱，首次使用时自动创建}
  - &path {name: path, type: remote-path, help: {en: Path in the sandbox; a relative one starts at the home directory, zh: 沙箱中的路径；相对路径以主目录为起点}}
  - &limit {name: timeout, type: seconds, min: 1, max: 86400, help: {en: Seconds after which it is killed, zh: 超过该秒数后终止}}
  - &encoding {name: encoding, type: choice, choices: [utf-8, base64, latin-1], default: utf-8, help: {en: How the content is written; base64 is for binary files, zh: 内容的编码；二进制文件请用 base64}}
  - &notice {type: 'string?', about: 'Something to know, such as that the sandbox is new and its state was lost.'}

types:
  ToolSandbox:
    about: A new sandbox.
    fields:
      sandbox_id: {type: string}
      status: {type: string}
      url: {type: string, about: Of its envd. For a port use get_url.}

  ToolRun:
    about: A command that has ended.
    fields:
      stdout: {type: string}
      stderr: {type: string}
      exit_code: {type: integer, about: '128 + n after signal n, and 124 after the timeout.'}
      output_files: {type: 'list<ToolFile>?', about: From run_code; always empty.}
      truncated: {type: 'boolean?', about: The middle of a stream is left out.}
      error: {type: 'string?'}
      notice: *notice

  ToolContent:
    about: A file's content.
    fields:
      content: {type: string}
      truncated: {type: 'boolean?', about: The middle is left out.}
      notice: *notice

  ToolWritten:
    about: A file that has been written.
    fields:
      success: {type: boolean}
      bytes_written: {type: integer}
      notice: *notice

  ToolFiles:
    about: A directory's entries.
    fields:
      files: {type: list<ToolFile>}
      truncated: {type: 'boolean?', about: There are more than these 1000.}
      notice: *notice

  ToolFile:
    about: One entry.
    fields:
      name: {type: string}
      path: {type: string}
      type: {type: EntryKind}
      size: {type: integer}

  ToolKilled:
    about: Whether a sandbox was killed.
    fields:
      success: {type: boolean}
      sandbox_id: {type: 'string?'}
      error: {type: 'string?'}

  ToolSandboxes:
    about: The sandboxes of this client.
    fields:
      sandboxes: {type: list<ToolListed>}
      notice: *notice

  ToolListed:
    about: One sandbox.
    fields:
      sandbox_id: {type: string}
      template: {type: string}
      status: {type: string}
      expires_at: {type: time}
      default: {type: boolean}

  ToolUrl:
    about: Where a port is reached.
    fields:
      url: {type: string}
      notice: *notice

tools:
  - tool: create_sandbox
    effect: changes
    needs: sandbox.lifecycle
    about:
      en: Create a sandbox and make it your default. It is killed when you disconnect.
      zh: 创建沙箱并将其设为默认沙箱。断开连接时它会被终止。
    args:
      - {name: template, type: template-ref, required: false, help: {en: "Template to start from; otherwise the server's", zh: 用于启动的模板；未指定时使用服务的默认模板}}
      - {name: timeout, type: seconds, min: 1, max: 86400, default: 300, help: {en: Seconds that it lives after its last use, zh: 最后一次使用后的存活秒数}}
      - {name: envs, type: pairs, required: false, help: {en: Environment variables, zh: 环境变量}}
    call: ops.mcp.tools.create_sandbox
    result: ToolSandbox

  - tool: run_code
    effect: destroys
    needs: exec.run
    about:
      en: Run a program in a sandbox. Files stay between calls, but variables do not. Of each stream, the first and the last 16 KiB come back.
      zh: 在沙箱中运行一段程序。多次调用之间文件会保留，变量不会。每个输出流返回开头和结尾各 16 KiB。
    args:
      - {name: code, type: string, help: {en: Its source, zh: 源代码}}
      - {name: language, type: choice, choices: [python, javascript, shell, typescript, r], default: python, help: {en: The template must have its interpreter, zh: 模板中必须有相应的解释器}}
      - {<<: *limit, default: 30}
      - *sandbox
    call: ops.mcp.tools.run_code
    result: ToolRun

  - tool: run_command
    effect: destroys
    needs: exec.run
    about:
      en: >-
        Run a shell line in a sandbox. Of each stream, the first and the last 16 KiB come back. To leave a server
        running, write `(COMMAND) >/tmp/log 2>&1 &`.
      zh: 在沙箱中运行一行 shell 命令。每个输出流返回开头和结尾各 16 KiB。要让服务在后台继续运行，请写成 `(COMMAND) >/tmp/log 2>&1 &`。
    args:
      - {name: command, type: string, help: {en: The line, zh: 命令行}}
      - {name: cwd, type: string, required: false, help: {en: Working directory, zh: 工作目录}}
      - {<<: *limit, default: 60}
      - *sandbox
    call: ops.mcp.tools.run_command
    result: ToolRun

  - tool: read_file
    effect: reads
    needs: files.rw
    about:
      en: Read a file in a sandbox. Of a longer text, the first and the last 128 KiB come back. base64 is never cut, and takes files of up to 4 MiB.
      zh: 读取沙箱中的文件。较长的文本返回开头和结尾各 128 KiB。base64 不会被截断，最大支持 4 MiB 的文件。
    args: [*path, *encoding, *sandbox]
    call: ops.mcp.tools.read_file
    result: ToolContent

  - tool: write_file
    effect: destroys
    needs: files.rw
    about: {en: 'Write a file in a sandbox, replacing any that is there. Missing parents are made.', zh: 在沙箱中写入文件并覆盖原有内容。缺少的上级目录会自动创建。}
    args:
      - *path
      - {name: content, type: string, help: {en: What the file is to hold, zh: 文件内容}}
      - {<<: *encoding, choices: [utf-8, base64]}
      - *sandbox
    call: ops.mcp.tools.write_file
    result: ToolWritten

  - tool: list_files
    effect: reads
    needs: files.rw
    about: {en: List a directory in a sandbox., zh: 列出沙箱中某个目录的内容。}
    args: [{<<: *path, default: /}, *sandbox]
    call: ops.mcp.tools.list_files
    result: ToolFiles

  - tool: kill_sandbox
    effect: destroys
    needs: sandbox.lifecycle
    about: {en: End a sandbox and delete its files., zh: 终止沙箱并删除其文件。}
    args: [{<<: *sandbox, help: {en: Sandbox to end; otherwise your default one, zh: 要终止的沙箱；未指定时终止默认沙箱}}]
    call: ops.mcp.tools.kill_sandbox
    result: ToolKilled

  - tool: list_sandboxes
    effect: reads
    needs: sandbox.lifecycle
    about: {en: List the sandboxes that you have created or used., zh: 列出您创建或使用过的沙箱。}
    call: ops.mcp.tools.list_sandboxes
    result: ToolSandboxes

  - tool: get_url
    effect: reads
    needs: ports.url
    about: {en: Get the URL of an HTTP server that runs in a sandbox., zh: 获取沙箱中某个 HTTP 服务的访问地址。}
    args:
      - {name: port, type: integer, min: 1, max: 65535, help: {en: The port that it listens on, zh: 该服务监听的端口}}
      - *sandbox
    call: ops.mcp.tools.get_url
    result: ToolUrl
