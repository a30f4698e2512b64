# yaml-language-server: $schema=../generated/schemas/spec/providers.json
# The built-in providers. Commands read these descriptors and never compare an id.
#
#   domain                    a service reached over HTTPS, at api.<domain> unless a setting says otherwise
#   driver                    a function in src/drivers that is served in this process
#   dashboard                 a page about one sandbox, shown when a terminal opens
#   extended_syntax           accepts the arguments so marked, which the E2B CLI lacks
#   capabilities_by_template  `sandbox capabilities` reads the template's manifest, not the features
#   address_rules_only        its network rules take addresses, and no host names
#   scaffold                  the image that `template scaffold` starts from
#   publisher                 where `deploy` puts an image: alibaba or image-store
#   code_template             the template of the MCP server's sandboxes
#   settings                  the keys of config.yaml that --opt and `provider config` reach

# All that a provider or a plugin may declare, in the order in which they are listed.
features: [
  sandbox.lifecycle, sandbox.timeout, sandbox.pause, sandbox.snapshot, sandbox.observe, exec.run, exec.stream,
  process.manage, pty, files.rw, files.watch, files.transfer, code.interpret, templates.read, templates.build,
  ports.url, ports.domain, storage.mount, network.vpc, sessions,
]

plugin_scaffold: &generic {base: 'python:3.12-slim', workdir: /app}

providers:
  alicloud-express:
    about: {en: Alibaba Cloud Function Compute sandboxes, zh: 阿里云函数计算沙箱}
    domain: '{region}.e2b.fc.aliyuncs.com'
    capabilities_by_template: true
    address_rules_only: true
    publisher: alibaba
    code_template: code-interpreter-v1
    scaffold:
      base: fc-e2b-registry.<region>.cr.aliyuncs.com/runtime/base:<tag>
      user: user
      workdir: /home/user/app
      platform_starts: true
    settings: [
      sandbox_api_key, region, api_url, domain, access_key_id, access_key_secret, team_id, acr_namespace, acr_registry,
    ]
    features: &all [
      sandbox.lifecycle, sandbox.timeout, sandbox.pause, sandbox.snapshot, sandbox.observe, exec.run, exec.stream,
      process.manage, pty, files.rw, templates.read, templates.build, ports.url,
    ]

  e2b-api:
    about: {en: "E2B's cloud, or any compatible service", zh: E2B 云服务或任何兼容的服务}
    domain: e2b.app
    code_template: code-interpreter-v1
    dashboard: https://e2b.dev/dashboard/inspect/sandbox/{sandbox}
    scaffold: *generic
    settings: [sandbox_api_key, api_url, domain, sandbox_url]
    features: *all

  local:
    about: {en: Linux namespaces on this machine, zh: 本机的 Linux 命名空间}
    driver: local
    extended_syntax: true
    publisher: image-store
    settings: [local_memory_mb, local_processes, local_cpus]
    code_template: base
    scaffold: *generic
    features: *all
