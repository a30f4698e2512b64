# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# What runs in a sandbox, and what it runs on. Everything is read from /proc, so an image needs no
# Python, `ps` or `ss`.
shared:
  - &pid {name: pid, type: integer, min: 1, max: 4294967295}
  - &inspects {profile: extension, needs: exec.run}
  - &manages {profile: extension, needs: process.manage}

types:
  ListedProcess:
    about: A process that was started through envd.
    fields:
      pid: {type: integer, about: "envd's id, which on Alibaba Cloud is not the system's."}
      command: {type: string, from: '([config.cmd or ""] + (config.args or [])) | join(" ")'}
      status: {type: string, from: '"running"', about: Always `running`.}

  ProcessDetails:
    about: One process. The optional fields are known only for one that envd does not list.
    fields:
      PID: {type: string}
      PPID: {type: 'string?'}
      User: {type: 'string?'}
      State: {type: string}
      RSS(KB): {type: 'string?'}
      Elapsed: {type: 'string?'}
      Command: {type: string}

  SystemInfo:
    about: The sandbox's system. Sizes are in GiB.
    fields:
      OS: {type: string}
      Arch: {type: string}
      Hostname: {type: string}
      CPU_Count: {type: string}
      Python: {type: string, about: Empty where there is no `python3`.}
      Memory_Total_GB: {type: string}
      Memory_Available_GB: {type: string}
      Disk_Total_GB: {type: string}
      Disk_Free_GB: {type: string}

  SystemLoad:
    about: Load averages, and the disk of `/` in GiB.
    fields:
      cpu_load_1m: {type: number}
      cpu_load_5m: {type: number}
      cpu_load_15m: {type: number}
      disk_total_gb: {type: number}
      disk_used_gb: {type: number}
      disk_free_gb: {type: number}

  Environment:
    about: The variables that a command starts with, less those whose names suggest a secret.
    fields:
      variables: {type: map<string>}

  Listeners:
    about: Listening TCP sockets.
    fields:
      raw_output: {type: list<string>, about: 'Each as `LISTEN address:port`, by port.'}

  Package:
    about: An installed package.
    fields:
      name: {type: string}
      version: {type: string}

  Packages:
    about: What one manager has installed; nothing where the manager is missing.
    fields:
      manager: {type: string}
      packages: {type: list<Package>}

  Capabilities:
    about: What a sandbox can do.
    fields:
      capabilities: {type: list<string>, about: 'Sorted; of `code`, `files`, `ports`, `shell` and `terminal`.'}

commands:
  - group: sandbox process
    profile: extension
    about: {en: List and signal processes, zh: 列出进程或向进程发送信号}

  - <<: *manages
    command: sandbox process list
    effect: reads
    about: {en: List the commands that are running, zh: 列出正在运行的命令}
    args: [{use: sandbox}]
    examples: [abx sandbox process list $SANDBOX]
    call: {operation: envd.process.list, take: processes}
    result: list<ListedProcess>
    show:
      table:
        - {label: PID, value: '{{ item.pid }}'}
        - {label: {en: Status, zh: 状态}, value: '{{ item.status }}'}
        - {label: {en: Command, zh: 命令}, value: '{{ item.command }}'}
      empty: {en: No processes found., zh: 没有正在运行的进程。}

  - <<: *manages
    command: sandbox process info
    effect: reads
    about: {en: Describe a process, zh: 查看进程的信息}
    args:
      - {use: sandbox}
      - {<<: *pid, help: {en: "An id from 'process list', or else the system's pid", zh: “process list”中的 ID，或系统的 pid}}
    examples: [abx sandbox process info $SANDBOX 1234]
    call: {operation: ops.sandbox.processes.describe}
    result: ProcessDetails
    show:
      fields:
        - {label: PID, value: '{{ result.PID }}'}
        - {label: PPID, value: '{{ result.PPID }}'}
        - {label: {en: User, zh: 用户}, value: '{{ result.User }}'}
        - {label: {en: State, zh: 状态}, value: '{{ result.State }}'}
        - {label: RSS(KB), value: '{{ result["RSS(KB)"] }}'}
        - {label: {en: Elapsed, zh: 已运行}, value: '{{ result.Elapsed }}'}
        - {label: {en: Command, zh: 命令}, value: '{{ result.Command }}'}

  - <<: *manages
    command: sandbox process signal
    effect: destroys
    about: {en: Send SIGTERM or SIGKILL to a process, zh: 向进程发送 SIGTERM 或 SIGKILL}
    details:
      en: Only these two signals can be sent. They reach the process itself, and not its children.
      zh: envd 只支持这两种信号，并且只发送给该进程本身，不包括其子进程。
    args:
      - {use: sandbox}
      - {<<: *pid, help: {en: "An id from 'process list'", zh: “process list”中的 ID}}
      - {name: --signal, short: s, type: choice, choices: ['15', '9'], default: '15', help: {en: '15 is SIGTERM, 9 is SIGKILL', zh: 15 为 SIGTERM，9 为 SIGKILL}}
    examples: [abx sandbox process signal $SANDBOX 1234 --signal 9]
    call: {operation: ops.sandbox.processes.signal}
    show: {en: 'Signal {{ signal }} sent to process {{ pid }}.', zh: '已向进程 {{ pid }} 发送信号 {{ signal }}。'}

  - group: sandbox system
    profile: extension
    about: {en: "Inspect a sandbox's system", zh: 查看沙箱的系统信息}

  - <<: *inspects
    command: sandbox system info
    effect: reads
    about: {en: 'Print the system, processors, memory and disk', zh: 输出系统、处理器、内存和磁盘信息}
    args: [{use: sandbox}]
    examples: [abx sandbox system info $SANDBOX]
    script:
      file: system-info.sh
    result: SystemInfo
    show:
      fields:
        - {label: {en: OS, zh: 操作系统}, value: '{{ result.OS }}'}
        - {label: {en: Arch, zh: 架构}, value: '{{ result.Arch }}'}
        - {label: {en: Hostname, zh: 主机名}, value: '{{ result.Hostname }}'}
        - {label: {en: CPU_Count, zh: CPU 数量}, value: '{{ result.CPU_Count }}'}
        - {label: {en: Python, zh: Python}, value: '{{ result.Python }}'}
        - {label: {en: Memory_Total_GB, zh: 内存总量（GB）}, value: '{{ result.Memory_Total_GB }}'}
        - {label: {en: Memory_Available_GB, zh: 可用内存（GB）}, value: '{{ result.Memory_Available_GB }}'}
        - {label: {en: Disk_Total_GB, zh: 磁盘总量（GB）}, value: '{{ result.Disk_Total_GB }}'}
        - {label: {en: Disk_Free_GB, zh: 磁盘剩余（GB）}, value: '{{ result.Disk_Free_GB }}'}

  - <<: *inspects
    command: sandbox system env
    effect: reads
    about: {en: Print the environment variables, zh: 输出环境变量}
    details:
      en: Names that contain TOKEN, SECRET, KEY, PASSWORD or CREDENTIAL are always left out.
      zh: 名称中含有 TOKEN、SECRET、KEY、PASSWORD 或 CREDENTIAL 的变量始终不会显示。
    args:
      - {use: sandbox}
      - {name: --filter, short: f, type: comma-list, value_name: NAMES, help: {en: 'Only these names, separated by commas', zh: 只显示这些变量，以逗号分隔}}
    examples: ['abx sandbox system env $SANDBOX --filter PATH,HOME']
    script: {file: system-env.sh, with: [$filter], into: variables}
    result: Environment
    show: {rows: variables, line: '{{ item.key }}={{ item.value }}'}

  - <<: *inspects
    command: sandbox system ports
    effect: reads
    about: {en: List the listening TCP ports, zh: 列出正在监听的 TCP 端口}
    args: [{use: sandbox}]
    examples: [abx sandbox system ports $SANDBOX]
    script: {file: system-ports.sh, into: raw_output}
    result: Listeners
    show:
      rows: raw_output
      line: '{{ item }}'
      empty: {en: No listening ports., zh: 没有正在监听的端口。}

  - <<: *inspects
    command: sandbox system packages
    effect: reads
    about: {en: List installed Python or Node packages, zh: 列出已安装的 Python 或 Node 软件包}
    args:
      - {use: sandbox}
      - {name: --manager, short: m, type: choice, choices: [pip, npm], default: pip, help: {en: Package manager whose packages to list, zh: 要列出哪个包管理器的软件包}}
    examples: [abx sandbox system packages $SANDBOX --manager npm]
    script:
      with: [$manager]
      into: packages
      file: system-packages.sh
    result: Packages
    show:
      rows: packages
      table:
        - {label: {en: Name, zh: 名称}, value: '{{ item.name }}'}
        - {label: {en: Version, zh: 版本}, value: '{{ item.version }}'}
      empty: {en: 'No {{ manager }} packages found.', zh: '没有找到 {{ manager }} 软件包。'}

  - <<: *inspects
    command: sandbox system metrics
    effect: reads
    about: {en: Print the load and the use of the disk, zh: 输出负载和磁盘用量}
    args: [{use: sandbox}]
    examples: [abx sandbox system metrics $SANDBOX]
    script:
      file: system-metrics.sh
    result: SystemLoad
    show:
      fields:
        - {label: {en: 'CPU load (1, 5, 15 min)', zh: CPU 负载（1、5、15 分钟）}, value: '{{ result.cpu_load_1m }} {{ result.cpu_load_5m }} {{ result.cpu_load_15m }}'}
        - {label: {en: Disk total (GB), zh: 磁盘总量（GB）}, value: '{{ result.disk_total_gb }}'}
        - {label: {en: Disk used (GB), zh: 磁盘已用（GB）}, value: '{{ result.disk_used_gb }}'}
        - {label: {en: Disk free (GB), zh: 磁盘剩余（GB）}, value: '{{ result.disk_free_gb }}'}

  - command: sandbox capabilities
    effect: reads
    profile: extension
    needs: sandbox.lifecycle
    about: {en: Print what a sandbox can do, zh: 输出沙箱具备的能力}
    args: [{use: sandbox}]
    examples: [abx sandbox capabilities $SANDBOX]
    call: {operation: ops.sandbox.capabilities.of_sandbox}
    result: Capabilities
    show:
      header: {en: 'Capabilities:', zh: 能力：}
      rows: capabilities
      line: '{{ "  - " if not quiet }}{{ item }}'
