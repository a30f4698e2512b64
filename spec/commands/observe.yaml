# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# What a sandbox has logged and what it uses. Pinned to E2B CLI 2.20.0.
shared:
  - &sandbox {name: sandbox, type: sandbox-ref, help: {en: Sandbox id or name, zh: 沙箱 ID 或名称}}
  - &follow {name: --follow, short: f, type: flag, help: {en: Keep printing until the sandbox stops, zh: 持续输出，直到沙箱停止}}
  - &format {name: --format, type: output-format, default: pretty, help: {en: Output format, zh: 输出格式}}

types:
  LogEntry:
    about: One log line. It has whatever further fields the service wrote.
    fields:
      timestamp: {type: time}
      level: {type: string}
      fields: {type: object, flatten: true}

  Metric:
    about: One sample of resource use. Sizes are in bytes.
    fields:
      timestamp: {type: time}
      cpuUsedPct: {type: number}
      cpuCount: {type: number}
      memUsed: {type: integer}
      memTotal: {type: integer}
      memCache: {type: integer}
      diskUsed: {type: integer}
      diskTotal: {type: integer}

  Ending:
    about: Why following stopped.
    fields:
      closed: {type: boolean, about: The sandbox no longer runs.}
      unseen: {type: boolean, about: It had stopped before anything was read.}

commands:
  - command: sandbox logs
    effect: reads
    aliases: [lg]
    profile: standard
    needs: sandbox.observe
    about: {en: Print the log of a sandbox, zh: 输出沙箱的日志}
    details:
      en: This is the platform's log, not the output of commands. On Alibaba Cloud it is always empty.
      zh: 这是平台的日志，不是命令的输出。在阿里云上它始终为空。
    args:
      - *sandbox
      - {name: --level, type: choice, choices: [DEBUG, INFO, WARN, ERROR], default: INFO, help: {en: Least level to print, zh: 要输出的最低级别}}
      - *follow
      - *format
      - {name: --loggers, type: comma-list, value_optional: true, help: {en: 'Only loggers whose names start with one of these, joined by commas', zh: 只输出名称以这些前缀开头的 logger，以逗号分隔}}
    examples: [abx sandbox logs $SANDBOX --follow --level WARN]
    call: {operation: ops.observe.logs}
    feed: {of: LogEntry, follow: $follow}
    result: Ending
    show:
      header: "\nLogs for sandbox {{ sandbox }}:"
      gap: true
      line: '[{{ item.timestamp | replace("T", " ") }}] {{ item.level | upper | pad(-5) }} {{ item | inspect("timestamp", "level") }}'
      footer: "{% if result.closed %}\nStopped printing logs — sandbox {{ 'not found' if result.unseen else 'is closed' }}{% endif %}"

  - command: sandbox metrics
    effect: reads
    aliases: [mt]
    profile: standard
    needs: sandbox.observe
    about: {en: Print the resource use of a sandbox, zh: 输出沙箱的资源使用情况}
    args: [*sandbox, *follow, *format]
    examples: [abx sandbox metrics $SANDBOX --format json]
    call: {operation: ops.observe.metrics}
    feed: {of: Metric, follow: $follow}
    result: Ending
    show:
      header: "\nMetrics for sandbox {{ sandbox }}:"
      gap: true
      line: >-
        [{{ item.timestamp[:19] | replace("T", " ") }}Z]  CPU: {{ item.cpuUsedPct | pad(5) }}% /
        {{ item.cpuCount | pad(2) }} {{ "Cores" if item.cpuCount > 1 else "Core" }} |
        Memory: {{ item.memUsed | mebibytes | pad(5) }} / {{ item.memTotal | mebibytes | pad(-5) }} MiB |
        Disk: {{ item.diskUsed | mebibytes | pad(5) }} / {{ item.diskTotal | mebibytes | pad(-5) }} MiB
      footer: "{% if result.closed %}\nStopped printing metrics — sandbox {{ 'not found' if result.unseen else 'is closed' }}{% endif %}"
