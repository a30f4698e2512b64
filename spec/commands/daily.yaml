# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# The daily loop: a sandbox for one command, a named one, and what keeps it in step and in reach.
shared:
  - &command
    name: command
    type: string
    rest: true
    help:
      en: One word is a shell line; several are a program and its arguments
      zh: 单个参数按 shell 命令行执行；多个参数视为程序及其参数
  - &env
    name: --env
    short: e
    type: string
    many: true
    value_name: KEY[=VALUE]
    help: {en: 'Environment variable; a bare KEY takes its value from here. Repeatable', zh: 环境变量；只写 KEY 时取本机的值。可重复}
  - &env_file {name: --env-file, type: path, many: true, value_name: FILE, help: {en: Variables from a .env file; repeatable, zh: 从 .env 文件读取环境变量；可重复}}
  - &no_network {name: --no-network, type: flag, conflicts_with: allow_host, help: {en: Let it reach no host, zh: 禁止访问任何主机}}
  - &allow_host
    name: --allow-host
    type: string
    many: true
    value_name: HOST
    help: {en: 'Let it reach only these: a name, *.domain, an address or a CIDR range. Repeatable', zh: 只允许访问这些主机：域名、*.域名、IP 地址或 CIDR 网段。可重复}
  - &job {name: job, type: string, help: {en: Job id, zh: 任务 ID}}
  - &owner {name: --user, short: u, type: string, help: {en: User that the job runs as, zh: 运行该任务的用户}}
  - &jobs {profile: native, needs: exec.run}
  - &synced
    en: '{{ result.copied }} copied, {{ result.deleted }} deleted, {{ result.unchanged }} unchanged'
    zh: '已复制 {{ result.copied }} 个，已删除 {{ result.deleted }} 个，{{ result.unchanged }} 个未变'

types:
  NamedSandbox:
    about: The sandbox of a name.
    fields:
      sandboxId: {type: string}
      name: {type: string}
      created: {type: boolean, about: False if it was there already.}

  Synced:
    about: One round of a sync. It counts files and links.
    fields:
      copied: {type: integer}
      deleted: {type: integer}
      unchanged: {type: integer}
      bytes: {type: integer, about: Of the files that were copied.}

  Change:
    about: What a sync would do.
    fields:
      action: {type: string, about: '`copy` or `delete`.'}
      path: {type: string, about: A directory's ends in a slash.}

  StartedJob:
    about: A job that has started.
    fields:
      jobId: {type: string}
      sandboxId: {type: string}

  Job:
    about: A command that was left running.
    fields:
      jobId: {type: string}
      state: {type: string, about: '`running`, `exited`, or `lost` if it ended and left no status.'}
      exitCode: {type: 'integer?', about: 128 + n after death by signal n.}
      startedAt: {type: time}
      command: {type: string}

  JobLog:
    about: A job's stdout and stderr, in the order in which it wrote them.
    fields:
      output: {type: string}
      encoding: {type: string, about: '`utf-8`, or `base64` for bytes that are not UTF-8.'}
      truncated: {type: boolean, about: 'It passed 16 MiB, and only its start is here.'}
      state: {type: string}
      exitCode: {type: 'integer?'}

  PortUrl:
    about: Where a sandbox's port is served.
    fields:
      url: {type: string}

  Forwarding:
    about: A port of this machine that leads into a sandbox.
    fields:
      address: {type: string}
      localPort: {type: integer}
      remotePort: {type: integer}

commands:
  - command: once
    effect: destroys
    costs: true
    passes_status: true
    profile: native
    needs: exec.run
    about: {en: 'Run a command in a new sandbox, then remove the sandbox', zh: 在新沙箱中运行命令，结束后删除沙箱}
    details:
      en: |-
        The command runs in the first uploaded directory, and abx exits with its status. The sandbox is
        removed however the command ends; if abx itself is killed, it ends by itself within a minute.
        If a download fails, the sandbox stays for an hour, and abx prints how to fetch the files.
      zh: |-
        命令在第一个上传的目录中运行，abx 以命令的退出状态退出。无论命令如何结束，沙箱都会被删除；
        即使 abx 被强制终止，沙箱也会在一分钟内自行结束。如果下载失败，沙箱会保留一小时，abx 会给出取回文件的命令。
    args:
      - *command
      - {name: --template, short: t, type: template-ref, default: base, help: {en: Template or snapshot to start from, zh: 用于启动的模板或快照}}
      - name: --upload
        type: string
        many: true
        value_name: LOCAL[:REMOTE]
        suggests: files
        help: {en: 'File or directory to send first, without .git and what is ignored in it; repeatable', zh: 先上传的文件或目录，不含其中的 .git 和被忽略的文件；可重复}
      - name: --download
        type: string
        many: true
        value_name: REMOTE[:LOCAL]
        help: {en: 'File or directory to bring back, also after a failure; repeatable', zh: 结束后取回的文件或目录，命令失败时也会取回；可重复}
      - {use: cwd}
      - {use: user}
      - *env
      - *env_file
      - {name: --timeout, type: seconds, min: 1, max: 604800, value_name: SECONDS, help: {en: 'Stop the command after this long, and exit with 124', zh: 超过此时长后终止命令，并以 124 退出}}
      - {name: --tty, type: flag, help: {en: Run it in a terminal, zh: 在终端中运行}}
      - {name: --keep, type: flag, help: {en: Keep the sandbox and print its id on stderr, zh: 保留沙箱，并在标准错误中输出其 ID}}
      - *no_network
      - *allow_host
    examples:
      - abx --provider local once -- sh -c 'echo hi; exit 7'
      - abx once --upload . --download report.xml -- pytest --junitxml report.xml
      - abx once --upload . --allow-host '*.example.com' -e API_TOKEN --timeout 600 -- make check
    handler: {function: exec.once}
    result: Execution

  - command: up
    effect: changes
    costs: true
    profile: native
    needs: sandbox.lifecycle
    about: {en: 'Print the id of a named sandbox, creating it if need be', zh: 输出指定名称的沙箱 ID，不存在时先创建}
    details:
      en: |-
        The name then works wherever an id does. A sandbox that exists is woken and given the timeout
        again; it keeps its template, variables and metadata.
      zh: 之后凡是可以写 ID 的地方都可以写这个名称。已存在的沙箱会被唤醒并重新计时，其模板、环境变量和元数据保持不变。
    args:
      - {name: name, type: string, suggests: sandboxes, help: {en: 'Letters, digits, - and _', zh: 由字母、数字、- 和 _ 组成}}
      - {name: --template, short: t, type: template-ref, help: {en: Template or snapshot to start from; else base, zh: 用于启动的模板或快照；默认为 base}}
      - {name: --timeout, type: seconds, min: 1, max: 604800, default: 3600, value_name: SECONDS, help: {en: How long it lives from now, zh: 从现在起的存活时长}}
      - {name: --metadata, type: pairs, help: {en: A label; repeatable, zh: 元数据；可重复}}
      - *env
      - *env_file
      - *no_network
      - *allow_host
    examples: [abx up dev, abx up dev -t code-interpreter-v1 --env-file .env --no-network]
    call: {operation: ops.up.up}
    result: NamedSandbox
    show: '{{ prefix }}{{ result.sandboxId }}'

  - command: sync
    effect: destroys
    costs: true
    profile: native
    needs: files.rw
    about: {en: Copy what has changed in a directory into a sandbox, zh: 将目录中有变化的内容同步到沙箱}
    details:
      en: |-
        It leaves out .git and what git or .abxignore ignores, and never deletes those. A file that
        differs is replaced, even if the destination's is newer, and gets the time of its arrival.
      zh: 不会同步或删除 .git 以及被 git 或 .abxignore 忽略的文件。内容不同的文件会被替换（即使目标端的文件较新），其修改时间为到达的时间。
    args:
      - {use: sandbox}
      - {name: local, type: path, help: {en: Directory on this machine, zh: 本机的目录}}
      - {name: remote, type: remote-path, help: {en: "Directory in the sandbox; relative to the user's home", zh: 沙箱中的目录；相对路径以用户主目录为起点}}
      - {name: --pull, type: flag, help: {en: Copy from the sandbox to this machine, zh: 从沙箱同步到本机}}
      - {name: --watch, short: w, type: flag, help: {en: Go on until Ctrl-C, zh: 持续同步，直到按下 Ctrl-C}}
      - {name: --delete, type: flag, help: {en: Delete what the source does not have, zh: 删除源端没有的文件}}
      - {name: --dry-run, short: n, type: flag, conflicts_with: watch, help: {en: 'List the changes, and make none', zh: 只列出变更，不实际执行}}
    examples: [abx sync dev . app --watch, abx sync dev ./out app/out --pull --delete --dry-run]
    variants:
      - when: [dry_run]
        call: {operation: ops.sync.preview}
        result: list<Change>
        show:
          line: '{{ item.action | pad(-6) }} {{ item.path }}'
          empty: {en: Nothing would change., zh: 没有需要同步的内容。}
      - when: [watch]
        call: {operation: ops.sync.watch}
        feed: {of: Synced, follow: true}
        show:
          line:
            en: '{{ item.copied }} copied, {{ item.deleted }} deleted, {{ item.unchanged }} unchanged'
            zh: '已复制 {{ item.copied }} 个，已删除 {{ item.deleted }} 个，{{ item.unchanged }} 个未变'
    call: {operation: ops.sync.run}
    result: Synced
    show: *synced

  - group: job
    profile: native
    about: {en: 'Leave a command running, and come back to it', zh: 让命令在后台运行，稍后再查看}

  - <<: *jobs
    command: job start
    effect: destroys
    costs: true
    about: {en: Start a job and print its id, zh: 启动任务并输出其 ID}
    details:
      en: Its output and status are kept in the sandbox, and end with it. Options go before the sandbox.
      zh: 任务的输出和退出状态保存在沙箱中，随沙箱一起消失。选项必须写在沙箱之前。
    args:
      - {use: sandbox}
      - *command
      - {use: cwd}
      - {use: user}
      - *env
      - *env_file
      - {name: --keep-alive, type: seconds, min: 1, max: 604800, value_name: SECONDS, help: {en: Let the sandbox live at least this long; else 300, zh: 让沙箱至少再存活这么久；默认为 300}}
    examples: [abx job start --cwd app --keep-alive 7200 dev -- make test]
    call: {operation: ops.jobs.start}
    result: StartedJob
    show: '{{ result.jobId }}'

  - <<: *jobs
    command: job list
    effect: reads
    aliases: [ls]
    about: {en: List the jobs of a sandbox, zh: 列出沙箱中的任务}
    args: [{use: sandbox}, *owner]
    examples: [abx job list dev]
    call: {operation: ops.jobs.list, sort: {by: [startedAt]}}
    result: list<Job>
    show:
      empty: {en: No jobs., zh: 没有任务。}
      table:
        - {label: {en: Job, zh: 任务}, value: '{{ item.jobId }}'}
        - {label: {en: State, zh: 状态}, value: '{{ item.state }}{% if item.state == "exited" %} {{ item.exitCode }}{% endif %}'}
        - {label: {en: Started, zh: 开始时间}, value: '{{ item.startedAt | local_time }}'}
        - {label: {en: Command, zh: 命令}, value: '{{ item.command }}'}

  - <<: *jobs
    command: job logs
    effect: reads
    costs: true
    about: {en: Print the output of a job, zh: 输出任务的日志}
    args:
      - {use: sandbox}
      - *job
      - {name: --follow, short: f, type: flag, help: {en: 'Go on until the job ends, also after a cut connection', zh: 持续输出直到任务结束，连接中断后会自动续传}}
      - *owner
    examples: [abx job logs dev $JOB --follow]
    handler: {function: exec.job_logs}
    result: JobLog

  - <<: *jobs
    command: job wait
    effect: reads
    costs: true
    passes_status: true
    about: {en: 'Wait for a job, and exit with its status', zh: 等待任务结束，并以其退出状态退出}
    args: [{use: sandbox}, *job, *owner]
    examples: [abx job wait dev $JOB]
    call: {operation: ops.jobs.wait}
    result: Job
    exit: result.exitCode
    show: {en: 'Job {{ job }} exited with {{ result.exitCode }}', zh: '任务 {{ job }} 已退出，状态为 {{ result.exitCode }}'}

  - <<: *jobs
    command: job stop
    effect: destroys
    about: {en: Stop a job and all that it started, zh: 终止任务及其启动的所有进程}
    details: {en: 'They get SIGTERM, and after five seconds SIGKILL.', zh: 先发送 SIGTERM，五秒后发送 SIGKILL。}
    args: [{use: sandbox}, *job, *owner]
    examples: [abx job stop dev $JOB]
    call: {operation: ops.jobs.stop}
    result: Job
    show: {en: 'Job {{ job }} has stopped', zh: '任务 {{ job }} 已终止'}

  - command: url
    effect: reads
    profile: native
    needs: sandbox.lifecycle
    about: {en: Print the URL of a sandbox's port, zh: 输出沙箱端口的 URL}
    details:
      en: On a cloud, anyone who has the URL can reach it. A local sandbox has one only under 'abx serve'.
      zh: 在云上，任何知道该 URL 的人都能访问。本地沙箱只有通过“abx serve”才有 URL。
    args: [{use: sandbox}, {name: port, type: integer, min: 1, max: 65535, help: {en: Port in the sandbox, zh: 沙箱中的端口}}]
    examples: [abx url dev 8000]
    call: {operation: ops.ports.url}
    result: PortUrl
    show: '{{ result.url }}'

  - command: forward
    effect: reads
    costs: true
    profile: native
    needs: exec.run
    about: {en: Join a port of this machine to one in a sandbox, zh: 将本机端口转发到沙箱中的端口}
    details:
      en: It listens on 127.0.0.1 until Ctrl-C, and carries any TCP protocol. The image needs perl or bash.
      zh: 在 127.0.0.1 上监听，直到按下 Ctrl-C；支持任何基于 TCP 的协议。镜像中需要有 perl 或 bash。
    args:
      - {use: sandbox}
      - {name: ports, type: string, value_name: '[LOCAL:]REMOTE', help: {en: 'The ports; a LOCAL of 0 is any free one', zh: 端口；LOCAL 为 0 表示任选空闲端口}}
    examples: [abx forward dev 8000, 'abx forward dev 15432:5432']
    call: {operation: ops.ports.forward}
    feed: {of: Forwarding, follow: true}
    show:
      line: '{{ item.address }} -> {{ sandbox }}:{{ item.remotePort }}'
