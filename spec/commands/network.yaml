# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# What a running sandbox may reach, and what it has tried to.
shared:
  - &rules
    profile: native
    effect: changes
    needs: sandbox.lifecycle
    result: NetworkRules
    show:
      fields:
        - {label: {en: Allowed, zh: 允许}, value: '{{ result.allow | join(", ") }}'}
        - {label: {en: Denied, zh: 禁止}, value: '{{ result.deny | join(", ") }}'}
        - label: {en: Other hosts, zh: 其他主机}
          value: {en: '{{ "closed" if result.closed else "open" }}', zh: '{{ "关闭" if result.closed else "开放" }}'}
        - {label: {en: Host ports, zh: 宿主机端口}, value: '{{ result.hostPorts | join(", ") }}'}
        - {label: {en: Headers added for, zh: 添加请求头的主机}, value: '{{ result.secretHosts | join(", ") }}'}
  - &hosts {name: hosts, type: string, many: true, value_name: 'HOST[:PORT]', help: {en: 'Names, *.domain, addresses or CIDR ranges', zh: 域名、*.域名、IP 地址或 CIDR 网段}}

types:
  NetworkRules:
    about: What a sandbox may reach. An allow rule wins over a deny rule.
    fields:
      closed: {type: boolean, about: It reaches only the hosts in `allow`.}
      allow: {type: list<string>}
      deny: {type: list<string>}
      hostPorts: {type: list<integer>, about: Ports of its localhost that lead to the host's.}
      secretHosts: {type: list<string>, about: The hosts whose HTTPS requests get headers outside the sandbox.}

  NetworkOutcome:
    about: What became of an outgoing connection.
    enum: [allowed, refused, failed]
    open: true

  NetworkLogEntry:
    about: One outgoing connection, or one DNS query that got no address.
    fields:
      timestamp: {type: time}
      outcome: {type: NetworkOutcome}
      host: {type: string}
      port: {type: 'integer?', about: Absent for a DNS query.}
      reason: {type: 'string?'}
      allowWith: {type: 'string?', about: The command that would allow it.}

commands:
  - group: network
    profile: native
    about: {en: See and change what a sandbox may reach, zh: 查看和修改沙箱可以访问的主机}

  - <<: *rules
    command: network show
    effect: reads
    about: {en: Print the network rules of a sandbox, zh: 输出沙箱的网络规则}
    args: [{use: sandbox}]
    examples: [abx network show dev]
    call: {operation: ops.sandbox.network.show}

  - <<: *rules
    command: network allow
    about: {en: Let a running sandbox reach more hosts, zh: 允许运行中的沙箱访问更多主机}
    details: {en: An allow rule wins over a deny rule., zh: 允许规则优先于禁止规则。}
    args: [{use: sandbox}, *hosts]
    examples: ["abx network allow dev example.com db.example.com:5432"]
    call: {operation: ops.sandbox.network.allow}

  - <<: *rules
    command: network deny
    about: {en: Block a running sandbox's access to some hosts, zh: 禁止运行中的沙箱访问某些主机}
    details:
      en: |-
        It removes allow rules, and blocks addresses and ranges. It fails for a host that would still be
        reachable. On the local provider, open connections to the hosts are cut.
      zh: 撤销允许规则，并禁止 IP 地址和网段。如果某个主机之后仍可访问，命令会失败。在 local 提供方上，与这些主机的现有连接会被切断。
    args: [{use: sandbox}, *hosts]
    examples: [abx network deny dev example.com 10.0.0.0/8]
    call: {operation: ops.sandbox.network.deny}

  - <<: *rules
    command: network close
    about: {en: Block all of a running sandbox's network access, zh: 禁止运行中的沙箱访问任何主机}
    details:
      en: It removes all allow rules and host ports. On the local provider, open connections are cut.
      zh: 删除所有允许规则和宿主机端口。在 local 提供方上，现有连接会被切断。
    args: [{use: sandbox}]
    examples: [abx network close dev]
    call: {operation: ops.sandbox.network.close}

  - command: network log
    profile: native
    effect: reads
    needs: sandbox.lifecycle
    about: {en: Print the connections that were allowed or refused, zh: 输出被放行和被拒绝的连接}
    details: {en: Only local sandboxes have this log., zh: 只有本地沙箱有此日志。}
    args:
      - {use: sandbox}
      - {name: --follow, short: f, type: flag, help: {en: Keep printing until the sandbox stops, zh: 持续输出，直到沙箱停止}}
    examples: [abx network log dev --follow]
    call: {operation: ops.sandbox.network.log.print}
    feed: {of: NetworkLogEntry, follow: $follow}
    show:
      line:
        en: >-
          {{ item.timestamp | local_time }}  {{ item.outcome | pad(-7) }}  {{ item.host }}{% if item.port %} port {{ item.port }}{% endif %}{% if item.allowWith %}; to allow it: {{ item.allowWith }}{% elif item.reason %}: {{ item.reason }}{% endif %}
        zh: >-
          {{ item.timestamp | local_time }}  {{ "放行" if item.outcome == "allowed" else "拒绝" if item.outcome == "refused" else "失败" }}  {{ item.host }}{% if item.port %} 端口 {{ item.port }}{% endif %}{% if item.allowWith %}；如需允许：{{ item.allowWith }}{% elif item.reason %}：{{ item.reason }}{% endif %}
