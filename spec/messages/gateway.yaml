# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about the gateway, `serve` and local sandboxes.
errors:
  cannot_listen:
    code: General
    message:
      en: 'Cannot listen on {{ address }}: {{ cause }}'
      zh: 无法监听 {{ address }}：{{ cause }}
    suggestion:
      en: Choose another --host or --port; port 0 takes any free one.
      zh: 请换一个 --host 或 --port；端口 0 表示任选空闲端口。
  invalid_request:
    code: Usage
    message:
      en: 'Invalid {{ part }} in the request: {{ problem }}'
      zh: 请求中的 {{ part }} 无效：{{ problem }}
    suggestion:
      en: Correct the request and send it again.
      zh: 请更正请求后重新发送。
  namespaces_forbidden:
    code: CreateFailed
    message:
      en: This system does not let abx isolate a sandbox ({{ cause }})
      zh: 当前系统不允许 abx 隔离沙箱（{{ cause }}）
    suggestion:
      en: '{{ setting }} is {{ value }}. To allow it, run: sudo sysctl -w {{ setting }}={{ wanted }}'
      zh: '{{ setting }} 当前为 {{ value }}。要允许，请运行：sudo sysctl -w {{ setting }}={{ wanted }}'
  namespaces_blocked:
    code: CreateFailed
    message:
      en: This system does not let abx isolate a sandbox ({{ cause }})
      zh: 当前系统不允许 abx 隔离沙箱（{{ cause }}）
    suggestion:
      en: >-
        Local sandboxes need Linux 5.12 or later with user namespaces. In a container, its seccomp, AppArmor and /proc
        rules must allow them; for Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined
        --security-opt systempaths=unconfined
      zh: 本地沙箱需要 Linux 5.12 及以上版本并启用用户命名空间。在容器中，其 seccomp、AppArmor 和 /proc 规则必须放行；Docker 可使用：--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined
  local_state_failed:
    code: CreateFailed
    message:
      en: 'The local provider failed: {{ cause }}'
      zh: local 提供方出错：{{ cause }}
    suggestion:
      en: Check that ~/.abx is yours and that its disk has room.
      zh: 请确认 ~/.abx 属于当前用户，且所在磁盘有剩余空间。
  sandbox_unreachable:
    code: CannotConnect
    message:
      en: 'The sandbox cannot be reached: {{ reason }}'
      zh: 无法访问沙箱：{{ reason }}
    suggestion:
      en: It may have ended or been paused; check with 'abx info'.
      zh: 它可能已结束或已暂停；请用“abx info”查看。
  route_not_served:
    code: Unsupported
    message:
      en: abx's own gateway, which serves local and plugin sandboxes, does not offer {{ route }}
      zh: abx 自带的网关（用于本地沙箱和插件沙箱）不提供 {{ route }}
    suggestion:
      en: docs/concepts/serve.md lists what it offers.
      zh: docs/concepts/serve.md 列出了它提供的接口。
  builds_not_served:
    code: Unsupported
    message:
      en: abx serves template builds and tags only for the local provider
      zh: abx 只为 local 提供方提供模板构建和标签接口
    suggestion:
      en: Send the request to the provider itself, or use 'abx deploy'.
      zh: 请将请求直接发给提供方，或使用“abx deploy”。
  base_is_built_in:
    code: Unsupported
    message:
      en: Template base is built in
      zh: base 是内置模板
    suggestion:
      en: It uses no disk space, and cannot be deleted.
      zh: 它不占用空间，也不能删除。

messages:
  later_format:
    en: '{{ path }} was written by a later abx; upgrade to use it'
    zh: '{{ path }} 由更新版本的 abx 写入，请升级后再使用'
  for_each_process:
    en: 'rlimit: for each process, not in all'
    zh: rlimit：针对单个进程，而非总量
  limits_summary:
    en: '{{ mb }} MiB ({{ memory }}), {{ most }} processes ({{ processes }}), CPU ({{ cpu }}), disk (polled)'
    zh: '{{ mb }} MiB（{{ memory }}）、{{ most }} 个进程（{{ processes }}）、CPU（{{ cpu }}）、磁盘（轮询）'
  users_shared:
    en: root and user both have your id
    zh: root 和 user 都使用您的 ID
  users_separate:
    en: root and user have different ids
    zh: root 和 user 使用不同的 ID
  isolation_summary:
    en: namespaces, no privilege on the host, {{ seccomp }}; {{ users }}
    zh: 命名空间、在宿主机上没有特权、{{ seccomp }}；{{ users }}
  serving:
    en: Serving provider {{ provider }} at {{ url }}. Press Ctrl-C to stop.
    zh: 正在 {{ url }} 上提供 {{ provider }} 的服务。按 Ctrl-C 停止。
  serving_in_clear:
    en: This address is open to other machines, and the traffic is not encrypted.
    zh: 其他机器也能访问该地址，且流量未加密。
  only_at_creation:
    en: it can only be turned on when the sandbox is created
    zh: 只能在创建沙箱时开启
  body_too_slow:
    en: it did not arrive within {{ seconds }} s
    zh: 未能在 {{ seconds }} 秒内收到
  egress_denied:
    en: the sandbox's network rules do not allow it
    zh: 沙箱的网络规则不允许访问
  egress_guarded:
    en: it is a loopback, link-local or metadata address, and no rule allows it
    zh: 这是宿主机或其链路上的地址，且没有规则明确允许
  egress_proxy_unusable:
    en: the host's proxy must be an http:// one
    zh: 宿主机的代理必须是 http:// 代理
  egress_proxy_said:
    en: the host's proxy answered {{ status }}
    zh: 宿主机的代理返回了 {{ status }}
  egress_misused:
    en: This is a proxy. It takes CONNECT, and requests with a whole http:// URL.
    zh: 这是一个代理，只接受 CONNECT 和带完整 http:// URL 的请求。
  damaged_record:
    en: '{{ path }} is damaged; repair it to keep the paused sandbox, or delete it to have the sandbox removed'
    zh: '{{ path }} 已损坏；修复该文件可保留这个已暂停的沙箱，删除该文件则沙箱会被清除'
  name_reserved:
    en: it is already the name of a template or a snapshot
    zh: 该名称已被模板或快照使用
  start_failed:
    en: 'its start or ready command failed: {{ cause }}'
    zh: 启动命令或就绪命令失败：{{ cause }}
  never_ready:
    en: 'its ready command did not succeed in {{ seconds }} s: {{ cause }}'
    zh: 就绪命令在 {{ seconds }} 秒内未能成功：{{ cause }}
  no_overlay:
    en: 'the file system of ~/.abx cannot hold an overlay, as ext4, XFS and Btrfs can; ABX_HOME moves it: {{ cause }}'
    zh: ~/.abx 所在的文件系统不支持 overlay（ext4、XFS 和 Btrfs 支持），可用 ABX_HOME 更换位置：{{ cause }}
