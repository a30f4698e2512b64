# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# The logs and metrics that E2B's API has and its CLI does not print.
shared:
  - &observe {profile: native, effect: reads, needs: sandbox.observe}
  - &team {name: team, type: string, help: {en: Team id, zh: 团队 ID}}
  - &start {name: --start, type: integer, min: 0, value_name: SECONDS, help: {en: Start of the period in Unix time, zh: 时间段的起点（Unix 时间）}}
  - &end {name: --end, type: integer, min: 0, value_name: SECONDS, help: {en: End of the period in Unix time, zh: 时间段的终点（Unix 时间）}}

types:
  FoundLogEntry:
    about: One entry of a sandbox's log.
    fields:
      timestamp: {type: time}
      level: {type: string}
      message: {type: string}
      fields: {type: map<string>}

  SandboxUsage:
    about: The latest sample of one sandbox's resource use. Sizes are in bytes.
    fields:
      sandboxId: {type: string}
      cpuUsedPct: {type: 'number?'}
      cpuCount: {type: 'number?'}
      memUsed: {type: 'integer?'}
      memTotal: {type: 'integer?'}
      diskUsed: {type: 'integer?'}
      diskTotal: {type: 'integer?'}

  TeamSample:
    about: How many sandboxes a team ran at one time.
    fields:
      timestamp: {type: time, from: timestampUnix | from_unix}
      concurrentSandboxes: {type: integer}
      sandboxStartRate: {type: number, about: Sandboxes started each second.}

  TeamPeak:
    about: The highest value of a team's metric, and when it was reached.
    fields:
      timestamp: {type: time, from: timestampUnix | from_unix}
      value: {type: number}

commands:
  - <<: *observe
    command: sandbox search-logs
    about: {en: Search a sandbox's latest log entries for a text, zh: 查找沙箱日志中包含指定文本的最新条目}
    args:
      - {use: sandbox}
      - {name: text, type: string, help: {en: Text to look for; case-sensitive, zh: 消息必须包含的文本，区分大小写}}
      - {name: --level, type: choice, choices: [debug, info, warn, error], help: {en: Lowest level to print, zh: 要输出的最低级别}}
      - {name: --limit, type: integer, min: 1, max: 1000, default: 100, help: {en: Maximum number of entries to print, zh: 最多输出多少条}}
    examples: [abx sandbox search-logs $SANDBOX refused --level warn]
    call:
      operation: platform.search_sandbox_logs
      with: {sandboxID: $sandbox, search: $text, level: $level, limit: $limit, direction: backward}
      take: logs
      sort: {by: [timestamp]}
    on: {404: {error: sandbox_not_found}}
    result: list<FoundLogEntry>
    show:
      empty: {en: No entries., zh: 没有条目。}
      line: '{{ item.timestamp }} {{ item.level | upper | pad(-5) }} {{ item.message }} {{ item.fields | json }}'

  - <<: *observe
    command: sandbox usage
    about: {en: Print the current resource use of several sandboxes, zh: 输出多个沙箱当前的资源使用情况}
    details: {en: A sandbox that does not run is left out., zh: 未在运行的沙箱不会列出。}
    args:
      - {name: ids, type: comma-list, value_name: 'ID,...', help: {en: 'Up to 100 sandbox ids, separated by commas', zh: 至多 100 个沙箱 ID，以逗号分隔}}
    examples: ['abx sandbox usage $SANDBOX,$OTHER']
    call: {operation: platform.get_latest_metrics, with: {sandbox_ids: $ids}, take: sandboxes | keyed_as("sandboxId")}
    result: list<SandboxUsage>
    show:
      empty: {en: None of them runs., zh: 这些沙箱都未在运行。}
      table:
        - {label: {en: Sandbox, zh: 沙箱}, value: '{{ prefix }}{{ item.sandboxId }}'}
        - {label: {en: CPU %, zh: CPU %}, value: '{{ item.cpuUsedPct }}'}
        - {label: {en: Memory MiB, zh: 内存 MiB}, value: '{{ (item.memUsed or 0) | mebibytes }} / {{ (item.memTotal or 0) | mebibytes }}'}
        - {label: {en: Disk MiB, zh: 磁盘 MiB}, value: '{{ (item.diskUsed or 0) | mebibytes }} / {{ (item.diskTotal or 0) | mebibytes }}'}

  - group: team
    profile: native
    about: {en: See how many sandboxes a team at E2B runs, zh: 查看 E2B 团队运行的沙箱数量}

  - <<: *observe
    command: team metrics
    about: {en: 'Print how many sandboxes a team ran and started, over time', zh: 按时间输出团队运行和启动的沙箱数量}
    args: [*team, *start, *end]
    examples: [abx team metrics $TEAM]
    call: {operation: platform.get_team_metrics, with: {teamID: $team, start: $start, end: $end}}
    result: list<TeamSample>
    show:
      empty: {en: No samples., zh: 没有采样数据。}
      table:
        - {label: {en: Time, zh: 时间}, value: '{{ item.timestamp | local_time }}'}
        - {label: {en: Running, zh: 运行数}, value: '{{ item.concurrentSandboxes }}'}
        - {label: {en: Started each second, zh: 每秒启动数}, value: '{{ item.sandboxStartRate }}'}

  - <<: *observe
    command: team peak
    about: {en: "Print the highest value of one of a team's metrics", zh: 输出团队某项指标的最高值}
    args:
      - *team
      - {name: metric, type: choice, choices: [concurrent_sandboxes, sandbox_start_rate], default: concurrent_sandboxes, help: {en: The metric, zh: 指标}}
      - *start
      - *end
    examples: [abx team peak $TEAM, abx team peak $TEAM sandbox_start_rate]
    call: {operation: platform.get_team_peak, with: {teamID: $team, metric: $metric, start: $start, end: $end}}
    result: TeamPeak
    show:
      en: '{{ result.value }} at {{ result.timestamp | local_time }}'
      zh: '{{ result.value }}（{{ result.timestamp | local_time }}）'
