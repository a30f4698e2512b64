# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# What a sandbox has logged and what it uses. Pinned to E2B CLI 2.20.0.
shared:
  - &follow {name: --follow, short: f, type: flag, help: {en: Keep printing until the sandbox stops, zh: 持续输出，直到沙箱停止}}
  - &format {name: --format, type: output-format, default: pretty, help: {en: Output format, zh: 输出格式}}

types:
  LogEntry:
    about: One log line. It has whatever further fields the service wrote.
    fields:
      timestamp: {type: time, from: timestamp or (line | log_entry).timestamp}
      level: {type: string, from: (line | log_entry).level}
      fields: {type: object, flatten: true, from: (line | log_entry).fields}

  Metric:
    about: One sample of resource use. Sizes are in bytes.
    fields:
      timestamp: {type: time, from: timestamp or (timestampUnix | from_unix)}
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
      - {use: sandbox}
      - {name: --level, type: choice, choices: [DEBUG, INFO, WARN, ERROR], default: INFO, help: {en: Lowest level to print, zh: 要输出的最低级别}}
      - *follow
      - *format
      - {name: --loggers, type: comma-list, value_optional: true, help: {en: 'Only loggers whose names start with one of these, separated by commas', zh: 只输出名称以这些前缀开头的 logger，以逗号分隔}}
    examples: [abx sandbox logs $SANDBOX --follow --level WARN]
    call:
      operation: platform.get_sandbox_logs
      with: {sandboxID: $sandbox}
      take: logs
      poll: {since: start, unit: milliseconds}
    feed:
      of: LogEntry
      follow: $follow
      where: >-
        (item.level | severity) >= (level | severity)
        and (loggers is none or item["logger"] | starts_with_any(loggers))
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
    args: [{use: sandbox}, *follow, *format]
    examples: [abx sandbox metrics $SANDBOX --format json]
    call:
      operation: platform.get_sandbox_metrics
      with: {sandboxID: $sandbox}
      poll: {since: start, unit: seconds, always_checks_sandbox: true}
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
