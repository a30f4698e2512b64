# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `serve`: offers a provider to other clients, over E2B's protocol.
types:
  Served:
    about: Where the gateway listens.
    fields:
      url: {type: string}
      api_key: {type: 'string?', about: Left out when it came from ABX_SERVE_API_KEY.}
      domain: {type: 'string?', about: 'With --domain, the value for E2B_DOMAIN.'}
      authority: {type: 'string?', about: "The file with the certificate of abx's own authority for that domain."}
      ca_bundle: {type: 'string?', about: A file with that certificate and those that this machine trusts.}

commands:
  - command: serve
    effect: destroys
    costs: true
    profile: native
    about: {en: "Serve the E2B API for the provider's sandboxes", zh: 以 E2B API 的形式提供沙箱服务}
    details:
      en: |-
        Programs written with an E2B SDK then run unchanged; with --provider local they need no account.
        Once ready it prints the variables that point them here. Sandboxes outlive the server.
        With --domain it serves TLS at api.DOMAIN, and each port of a sandbox at PORT-ID.DOMAIN.
      zh: |-
        使用 E2B SDK 编写的程序无需修改即可运行；配合 --provider local 则无需账号。
        就绪后会输出让这些程序指向本服务的环境变量。服务停止后沙箱仍会继续运行。
        使用 --domain 时，在 api.DOMAIN 上以 TLS 提供 API，沙箱的各个端口则位于 PORT-ID.DOMAIN。
    args:
      - {name: --host, type: string, default: 127.0.0.1, help: {en: Address to listen on, zh: 监听地址}}
      - {name: --port, type: integer, min: 0, max: 65535, default: 3000, help: {en: Port to listen on; 0 for any free one, zh: 监听端口；0 表示任选空闲端口}}
      - name: --api-key
        type: secret
        value_name: KEY
        help: {en: 'Key that clients must send; by default, ABX_SERVE_API_KEY, then a new random one', zh: 客户端必须提供的密钥；未指定时取 ABX_SERVE_API_KEY，否则随机生成}
      - name: --domain
        type: string
        value_name: NAME[:PORT]
        help: {en: 'Serve TLS for the hosts under this domain; PORT is the one that clients use, if it differs', zh: 为该域名下的主机提供 TLS 服务；PORT 为客户端使用的端口（与监听端口不同时填写）}
      - name: --tls-cert
        type: path
        value_name: FILE
        requires: tls_key
        help: {en: "Certificate chain for *.DOMAIN, in PEM; by default, one from an authority of abx's own", zh: '*.DOMAIN 的证书链（PEM 格式）；未指定时由 abx 自己的证书颁发机构签发'}
      - {name: --tls-key, type: path, value_name: FILE, requires: tls_cert, help: {en: "The certificate's private key, in PEM", zh: 该证书的私钥（PEM 格式）}}
    examples: [abx --provider local serve, abx --provider local serve --domain abx.localhost]
    call: {operation: ops.serve.serve}
    feed: {of: Served, follow: true}
    show:
      line: >-
        {{ "export" }} E2B_API_KEY={{ item.api_key | shell if item.api_key else '"$ABX_SERVE_API_KEY"' }}
        {% if item.domain %}E2B_DOMAIN={{ item.domain | shell }}
        {%- else %}E2B_API_URL={{ item.url | shell }} E2B_SANDBOX_URL={{ item.url | shell }}{% endif %}
        E2B_VOLUME_API_URL={{ item.url | shell }}
        {%- if item.ca_bundle %} SSL_CERT_FILE={{ item.ca_bundle | shell }} REQUESTS_CA_BUNDLE={{ item.ca_bundle | shell }}
        NODE_EXTRA_CA_CERTS={{ item.ca_bundle | shell }}{% endif %}
