# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Network rules, secrets, and the egress process of a local sandbox.
errors:
  secret_not_found:
    code: SecretNotFound
    message:
      en: There is no stored secret {{ name }}
      zh: 没有已保存的密钥 {{ name }}
    suggestion:
      en: See the names with 'abx secret list', or store one with 'abx secret set'.
      zh: 请用“abx secret list”查看名称，或用“abx secret set”保存。
  secret_has_no_value:
    code: SecretNotFound
    message:
      en: '{{ name }} is neither an environment variable nor a stored secret'
      zh: '{{ name }} 既不是环境变量，也不是已保存的密钥'
    suggestion:
      en: Export it, or store it with 'abx secret set'.
      zh: 请导出该变量，或用“abx secret set”保存。
  secret_exists:
    code: Usage
    message:
      en: A secret named {{ name }} exists
      zh: 名为 {{ name }} 的密钥已存在
    suggestion:
      en: Update it, or choose another name.
      zh: 请更新该密钥，或换一个名称。
  secret_value_missing:
    code: Usage
    message:
      en: The secret's value is missing or empty
      zh: 密钥的值缺失或为空
    suggestion:
      en: Pipe it in, type it at the prompt, or give --from-env the name of a variable that is set.
      zh: 请通过管道传入、在提示处输入，或用 --from-env 指定一个已设置的环境变量。
  secrets_not_served:
    code: Unsupported
    message:
      en: This provider cannot keep a secret outside a sandbox
      zh: 该提供方无法将密钥保留在沙箱之外
    suggestion:
      en: Use --provider local or e2b-api. No value was passed to a sandbox.
      zh: 请使用 --provider local 或 e2b-api。没有任何值被传入沙箱。
  no_network_log:
    code: Unsupported
    message:
      en: This provider keeps no network log
      zh: 该提供方不记录网络日志
    suggestion:
      en: Only local sandboxes have one. 'abx network show' prints the rules.
      zh: 只有本地沙箱有网络日志。“abx network show”可以输出规则。
  change_not_confirmed:
    code: Unsupported
    message:
      en: Provider {{ provider }} did not confirm the new network rules
      zh: 提供方 {{ provider }} 未确认新的网络规则已生效
    suggestion:
      en: See what applies with 'abx network show'. A rule with a port works only on the local provider.
      zh: 请用“abx network show”查看当前生效的规则。带端口的规则只适用于 local 提供方。
  still_reachable:
    code: Usage
    message:
      en: '{{ host }} would still be reachable, so nothing was changed'
      zh: '{{ host }} 之后仍可访问，因此未做任何更改'
    suggestion:
      en: A wider rule allows it, or the network is open. Run 'abx network close {{ sandbox }}', and allow what it needs.
      zh: 有更宽的规则允许访问它，或者网络处于开放状态。请先运行“abx network close {{ sandbox }}”，再允许所需的主机。
  rules_have_proxy_login:
    code: Unsupported
    message:
      en: The sandbox has an egress proxy, whose settings a change of rules would lose
      zh: 该沙箱配置了出站代理，修改规则会丢失其配置
    suggestion:
      en: Change the rules with the program that created the sandbox.
      zh: 请用创建该沙箱的程序修改规则。
  egress_too_old:
    code: Unsupported
    message:
      en: Sandbox {{ sandbox }} was started by an older abx, which does not support this
      zh: 沙箱 {{ sandbox }} 由较旧版本的 abx 启动，不支持此操作
    suggestion:
      en: Use a new sandbox, or a fork of this one.
      zh: 请使用新的沙箱，或该沙箱的副本。

messages:
  already_open:
    en: The network of {{ sandbox }} is open, so it can reach {{ host }} already.
    zh: 沙箱 {{ sandbox }} 的网络处于开放状态，已经可以访问 {{ host }}。
  connections_refused:
    en: The sandbox's network rules blocked {{ hosts }}.
    zh: 沙箱对 {{ hosts }} 的访问被拒绝。
  allow_with:
    en: 'To allow that: {{ command }}'
    zh: 如需允许：{{ command }}
  secret_variable_left_out:
    en: The variable {{ name }} is not passed in, because --secret keeps it outside the sandbox.
    zh: 环境变量 {{ name }} 不会传入，因为 --secret 将它保留在沙箱之外。
  secret_prompt:
    en: 'Value of {{ name }}: '
    zh: '{{ name }} 的值：'
  not_a_secret_option:
    en: write NAME@HOST or NAME@HOST=HEADER, where NAME is the name of a variable and not its value
    zh: 请写成 NAME@HOST 或 NAME@HOST=HEADER，其中 NAME 是变量名而不是它的值
  not_a_secret_body:
    en: a secret has the strings "name" and "value", and may have an object of strings as "metadata"
    zh: 密钥包含字符串 "name" 和 "value"，还可以带有由字符串组成的 "metadata" 对象
  not_a_secret_name:
    en: use up to 128 letters, digits, - and _, and do not start with sec_
    zh: 请使用至多 128 个字母、数字、- 和 _，且不要以 sec_ 开头
  not_a_header_host:
    en: a header's host is a name, *.domain or one address, with no port
    zh: 请求头的主机必须是域名、*.域名或单个 IP 地址，不带端口
  not_a_header_name:
    en: a header's name must be valid, and not one that frames or routes the request, such as Host
    zh: 请求头名称必须合法，且不能是 Host 等用于分帧或路由的请求头
  not_a_header_value:
    en: a value must be one line of at most {{ max }} bytes
    zh: 值必须是一行，且不超过 {{ max }} 字节
  header_given_twice:
    en: '{{ host }} has two values for one header'
    zh: '{{ host }} 的同一个请求头有两个值'
  not_header_rules:
    en: 'give up to 10 hosts, each with one rule of up to 20 headers, as in {"HOST": [{"transform": {"headers": ...'
    zh: '至多 10 个主机，每个主机一条规则、至多 20 个请求头，形如 {"HOST": [{"transform": {"headers": ...'
  unknown_reference:
    en: a value refers to something that is neither a stored secret nor a value that a sandbox has for that host
    zh: 值中的引用既不是已保存的密钥，也不是某个沙箱为该主机保存的值
  headers_need_authority:
    en: 'the sandbox does not trust an authority for this; create it with --secret, or with "rules" even if empty'
    zh: 该沙箱没有信任所需的证书颁发机构；请在创建时使用 --secret，或带上 "rules"（可以为空）
  host_ports_not_served:
    en: only abx's own command line may open a port of the host, with --provider local
    zh: 只有 abx 自己的命令行才能开放宿主机端口，且需使用 --provider local
  port_is_abxs:
    en: give up to 64 ports from 1 to 65535, except 49981 to 49983, which abx uses
    zh: 至多 64 个 1 到 65535 之间的端口，abx 使用的 49981 到 49983 除外
  too_many_urls:
    en: "a sandbox has URLs for at most {{ max }} ports; use 'abx forward' for more"
    zh: 一个沙箱至多为 {{ max }} 个端口提供 URL；更多端口请使用“abx forward”
  egress_address_unknown:
    en: the sandbox's DNS has not given out this address, or has forgotten it
    zh: 沙箱的 DNS 没有分配过该地址，或已不再记得它
  egress_other_host:
    en: a request that gets a secret must name the host that it is sent to, and may not be a TRACE or CONNECT
    zh: 会被加入密钥的请求必须指明它实际发往的主机，且不能是 TRACE 或 CONNECT
  egress_client_tls_failed:
    en: the program ended the TLS handshake ({{ cause }}); it must trust the file that SSL_CERT_FILE names
    zh: 程序中止了 TLS 握手（{{ cause }}）；它必须信任 SSL_CERT_FILE 指向的文件
  egress_secret_gone:
    en: its secret has been deleted; store it again with 'abx secret set'
    zh: 所需的密钥已被删除；请用“abx secret set”重新保存
  egress_proxy_only:
    en: the kernel did not take the redirect rule ({{ cause }}), so only programs that use the proxy variables have a network
    zh: 内核未接受重定向规则（{{ cause }}），因此只有使用代理环境变量的程序才能联网
