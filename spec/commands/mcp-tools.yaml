# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# The tools of the MCP server. Their arguments are declared and bound as a command's are.
shared:
  - &sandbox
    name: sandbox_id
    type: sandbox-ref
    required: false
    help: {en: 'Sandbox to use; otherwise your default one, which is created at first use', zh: 要使用的沙箱；未指定时使用默认沙箱，首次使用时自动创建}
  - &path {name: path, type: remote-path, help: {en: Path in the sandbox; a relative one starts at the repository or else the home directory, zh: 沙箱中的路径；相对路径以仓库为起点，没有仓库时以主目录为起点}}
  - &limit {name: timeout, type: seconds, min: 1, max: 86400, help: {en: Seconds after which it is killed, zh: 超过该秒数后终止}}
  - &encoding {name: encoding, type: choice, choices: [utf-8, base64, latin-1], default: utf-8, help: {en: How the content is written; base64 is for binary files, zh: 内容的编码；二进制文件请用 base64}}
  - &job {name: job_id, type: string, help: {en: From run_command, zh: 由 run_command 返回}}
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
      result: {type: 'string?', about: 'From run_code: the value of the last expression.'}
      images: {type: 'integer?', about: 'From run_code: how many images are attached.'}
      job_id: {type: 'string?', about: Of a command that has been started in the background.}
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

  ToolEdited:
    about: A file that has been edited.
    fields:
      replacements: {type: integer}
      notice: *notice

  ToolJob:
    about: A background job.
    fields:
      state: {type: string, about: '`running`, `exited`, or `lost` if it ended and left no status.'}
      exit_status: {type: 'integer?', about: 128 + n after signal n.}
      output: {type: 'string?', about: 'From read_job: stdout and stderr together.'}
      next_offset: {type: 'integer?', about: Pass it as offset to get only what is new.}
      truncated: {type: 'boolean?', about: The middle is left out.}

  ToolCheckpoint:
    about: A saved state of a sandbox's files.
    fields:
      checkpoint_id: {type: string}
      notice: *notice

  ToolCopy:
    about: A sandbox that has started from saved files.
    fields:
      sandbox_id: {type: string}
      notice: *notice

  ToolDiff:
    about: What has changed in the repository.
    fields:
      files: {type: list<string>}
      patch: {type: string}
      truncated: {type: 'boolean?', about: 'The middle of the patch, or the files after 1000, are left out.'}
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
      en: >-
        Run code in a sandbox, as in a notebook. Variables and imports stay between calls, the last expression's value
        is returned, and plots come back as images. Of each stream, the first and the last 16 KiB come back.
      zh: 像在 notebook 中一样在沙箱里运行代码。变量和导入在多次调用之间保留，返回最后一个表达式的值，图表以图片返回。每个输出流返回开头和结尾各 16 KiB。
    args:
      - {name: code, type: string, help: {en: Its source, zh: 源代码}}
      - {name: language, type: choice, choices: [python, javascript, shell, typescript, r, bash], default: python, help: {en: 'bash keeps its state, while shell runs a script', zh: bash 会保留状态，shell 则作为脚本运行}}
      - {<<: *limit, default: 30, help: {en: Seconds after which it is interrupted, zh: 超过该秒数后中断}}
      - *sandbox
    call: ops.mcp.tools.run_code
    result: ToolRun

  - tool: run_command
    effect: destroys
    needs: exec.run
    about:
      en: Run a shell line in a sandbox. Of each stream, the first and the last 16 KiB come back.
      zh: 在沙箱中运行一行 shell 命令。每个输出流返回开头和结尾各 16 KiB。
    args:
      - {name: command, type: string, help: {en: The line, zh: 命令行}}
      - {name: cwd, type: string, required: false, help: {en: Working directory, zh: 工作目录}}
      - {name: user, type: string, required: false, help: {en: 'User to run as, such as root', zh: 运行命令的用户，例如 root}}
      - {name: --background, type: flag, help: {en: 'Return at once with a job_id, for a server or long work', zh: 立即返回 job_id，适用于服务或耗时的工作}}
      - {<<: *limit, default: 60, help: {en: 'Seconds after which it is killed, unless it is in the background', zh: 超过该秒数后终止；后台命令除外}}
      - *sandbox
    call: ops.mcp.tools.run_command
    result: ToolRun

  - tool: read_job
    effect: reads
    needs: exec.run
    about: {en: Get the state and the output of a background command., zh: 获取后台命令的状态和输出。}
    args:
      - *job
      - {name: offset, type: integer, min: 0, default: 0, help: {en: Bytes of output to skip, zh: 要跳过的输出字节数}}
      - {name: wait, type: integer, min: 0, max: 3600, default: 0, help: {en: Seconds to wait for it to end, zh: 等待其结束的秒数}}
      - *sandbox
    call: ops.mcp.tools.jobs.read
    result: ToolJob

  - tool: stop_job
    effect: destroys
    needs: exec.run
    about: {en: Stop a background command and all that it has started., zh: 停止后台命令及其启动的所有进程。}
    args: [*job, *sandbox]
    call: ops.mcp.tools.jobs.stop
    result: ToolJob

  - tool: read_file
    effect: reads
    needs: files.rw
    about:
      en: Read a file in a sandbox. An image comes back as an image. Of a longer text, the first and the last 128 KiB come back. base64 is never cut, and takes files of up to 4 MiB.
      zh: 读取沙箱中的文件。图片以图片形式返回。较长的文本返回开头和结尾各 128 KiB。base64 不会被截断，最大支持 4 MiB 的文件。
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

  - tool: edit_file
    effect: destroys
    needs: files.rw
    about: {en: Replace an exact piece of text in a file. It must occur only once., zh: 精确替换文件中的一段文本。该文本必须只出现一次。}
    args:
      - *path
      - {name: old_text, type: string, help: {en: The text to find, zh: 要查找的文本}}
      - {name: new_text, type: string, help: {en: What takes its place, zh: 用于替换的文本}}
      - {name: --replace-all, type: flag, help: {en: Replace it wherever it occurs, zh: 替换所有出现的位置}}
      - *sandbox
    call: ops.mcp.tools.changes.edit_file
    result: ToolEdited

  - tool: show_diff
    effect: reads
    needs: exec.run
    about: {en: "Show what has changed in the sandbox's copy of the user's repository, if it has one.", zh: 如果沙箱中有用户仓库的副本，显示其中的更改。}
    args: [*sandbox]
    call: ops.mcp.tools.changes.show_diff
    result: ToolDiff

  - tool: create_checkpoint
    effect: changes
    needs: sandbox.snapshot
    about: {en: "Save a sandbox's files, before a risky step.", zh: 在有风险的操作之前保存沙箱的文件。}
    args: [*sandbox]
    call: ops.mcp.tools.copies.checkpoint
    result: ToolCheckpoint

  - tool: restore_checkpoint
    effect: destroys
    needs: sandbox.snapshot
    about:
      en: Take a sandbox back to a checkpoint. Later changes are lost, as may be its processes and variables, and it gets a new id.
      zh: 将沙箱恢复到某个检查点。此后的更改会丢失，进程和变量也可能丢失，沙箱会获得新的 ID。
    args:
      - {name: checkpoint_id, type: template-ref, help: {en: From create_checkpoint, zh: 由 create_checkpoint 返回}}
      - *sandbox
    call: ops.mcp.tools.copies.restore
    result: ToolCopy

  - tool: fork_sandbox
    effect: changes
    needs: sandbox.snapshot
    about:
      en: Make a second sandbox with a copy of this one's files, to try something apart. Your default stays as it is.
      zh: 用此沙箱文件的副本创建另一个沙箱，以便单独尝试。默认沙箱保持不变。
    args: [*sandbox]
    call: ops.mcp.tools.copies.fork
    result: ToolCopy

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
