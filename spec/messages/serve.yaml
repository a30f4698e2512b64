# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about `serve --domain`, and about the fields and commands that only some providers have.
errors:
  certificate_unusable:
    code: Usage
    message:
      en: 'Cannot serve TLS with {{ path }}: {{ problem }}'
      zh: 无法使用 {{ path }} 提供 TLS 服务：{{ problem }}
    suggestion:
      en: Give a certificate for *.{{ domain }} and its unencrypted key, or leave out both options to have abx make one.
      zh: 请提供 *.{{ domain }} 的证书及其未加密的私钥；或省略这两个选项，由 abx 自行签发。
  authority_unusable:
    code: General
    message:
      en: 'Cannot use the certificate authority in {{ directory }}: {{ cause }}'
      zh: 无法使用 {{ directory }} 中的证书颁发机构：{{ cause }}
    suggestion:
      en: Check that the directory is yours. Deleting it makes a new authority, which clients must then trust.
      zh: 请确认该目录属于当前用户。删除该目录会生成新的证书颁发机构，客户端需要重新信任。
  command_not_offered:
    code: Unsupported
    message:
      en: Provider {{ provider }} does not offer 'abx {{ command }}'
      zh: 提供方 {{ provider }} 不支持“abx {{ command }}”
    suggestion:
      en: Its service has no such route. Choose another with --provider.
      zh: 它的服务没有相应的接口。请用 --provider 选择其他提供方。
  field_not_honoured:
    code: Unsupported
    message:
      en: Provider {{ provider }} cannot honour `{{ field }}` in this request
      zh: 提供方 {{ provider }} 无法满足此请求中的 `{{ field }}`
    suggestion:
      en: Leave it out, or choose another provider with --provider.
      zh: 请去掉该字段，或用 --provider 选择其他提供方。
  snapshot_has_no_memory:
    code: Unsupported
    message:
      en: A snapshot here has the sandbox's files, and cannot have its memory
      zh: 这里的快照只包含沙箱的文件，无法包含其内存
    suggestion:
      en: Leave `memory` out of the request, or set it to false.
      zh: 请去掉请求中的 `memory`，或将其设为 false。

messages:
  not_a_serving_domain:
    en: give a name of at least two labels and at most 189 characters, such as abx.localhost, and perhaps :PORT
    zh: 请提供至少两级、至多 189 个字符的域名（如 abx.localhost），可附带 :PORT
  domain_does_not_resolve:
    en: >-
      {{ host }} does not resolve on this machine. Clients need every name under {{ domain }} to lead here: add a DNS record
      for *.{{ domain }}, or give dnsmasq the line address=/{{ domain }}/{{ address }}. /etc/hosts cannot hold a wildcard.
      Without --domain no name is needed.
    zh: '{{ host }} 在本机无法解析。客户端需要 {{ domain }} 下的所有名称都指向这里：请为 *.{{ domain }} 添加 DNS 记录，或在 dnsmasq 中加入 address=/{{ domain }}/{{ address }}。/etc/hosts 不支持通配符。不使用 --domain 则无需解析名称。'
  certificate_needs_domain:
    en: give the certificate's domain too, with --domain
    zh: 请同时用 --domain 指定该证书的域名
  no_pem_certificate:
    en: it does not start with a certificate in PEM
    zh: 其开头不是 PEM 格式的证书
  no_pem_key:
    en: no unencrypted private key in PEM was found
    zh: 未找到 PEM 格式的未加密私钥
  certificate_lacks_host:
    en: it is not valid for {{ host }}
    zh: 该证书对 {{ host }} 无效
  key_of_another_certificate:
    en: it is not the key of that certificate
    zh: 它不是该证书的私钥
  field_unknown:
    en: abx knows no such field on this route, and would have to ignore it
    zh: abx 不认识此接口的这个字段，无法处理
  needs_plain_auto_pause:
    en: it can be false only with autoPause and without autoResume
    zh: 仅当开启 autoPause 且未开启 autoResume 时才能为 false
  not_an_idempotency_key:
    en: give 1 to 255 lower-case letters, digits and hyphens
    zh: 应为 1 到 255 个小写字母、数字或连字符
  idempotency_key_reused:
    en: This Idempotency-Key was already used for a different request
    zh: 该 Idempotency-Key 已用于另一个不同的请求
  idempotent_outcome_unknown:
    en: The first request with this Idempotency-Key ended without a reply
    zh: 使用该 Idempotency-Key 的首个请求结束时没有产生响应
  not_a_host_mask:
    en: give a host, in which ${PORT} may stand for the port
    zh: 应为主机名，其中可用 ${PORT} 表示端口
  not_https_ports:
    en: give up to 128 ports from 1 to 65535, other than envd's 49983
    zh: 至多 128 个 1 到 65535 之间的端口，envd 的 49983 除外
  resize_needs_reboot:
    en: 'a sandbox that was paused with its memory keeps its sizes; add `memory: false` to reboot it with new ones'
    zh: '连同内存一起暂停的沙箱不能更改规格；加上 `memory: false` 可按新规格重启'
  envd_port_failed:
    en: 'envd cannot listen on localhost: {{ cause }}'
    zh: envd 无法监听 localhost：{{ cause }}
