# yaml-language-server: $schema=../generated/schemas/spec/providers.json
# The built-in providers. Commands read these descriptors and never compare an id.
#
#   domain                    a service reached over HTTPS, at api.<domain> unless a setting says otherwise
#   driver                    a `DriverId`, whose driver is served in this process
#   dashboard                 a page about one sandbox, shown when a terminal opens
#   extended_syntax           accepts the arguments so marked, which the E2B CLI lacks
#   capabilities_by_template  `sandbox capabilities` reads the template's manifest, not the features
#   request_limit_mb          the largest request that it takes; larger uploads go in parts
#   trusted_envd_version      the latest envd whose calls it is known to serve, whatever version it reports
#   lacks_build_steps         its build routes take a finished image, and no Dockerfile steps
#   lacks_network_rules       a sandbox has the whole network or none, so `agent` asks for consent
#   lacks_machine_options     options of the feature sandbox.machine that it cannot enforce
#   lacks_template_commands   commands of the feature templates.build that it cannot serve
#   lacks_commands            commands whose routes its documents do not offer; they fail before any request
#   lacks_fields              fields of a request that it would ignore; `abx serve` refuses them
#   scaffold                  the image that `template scaffold` starts from
#   publisher                 where `deploy` puts an image: `image-store`, or `alibaba` with its management API:
#                             the product in the API's host, its version, the default generation of a template,
#                             and whether its own SDK always sends a list of build steps
#   code_template             the template of the MCP server's sandboxes
#   installs_code_template    abx installs that template itself, on this machine's Python, at first use
#   unused_settings           keys of config.yaml whose options get a warning, since it has no use for them
#   settings                  the keys of config.yaml that --opt and `provider config` reach

# All that a provider or a plugin may declare, in the order in which they are listed.
features: [
  sandbox.lifecycle, sandbox.timeout, sandbox.pause, sandbox.snapshot, sandbox.observe, exec.run, exec.stream,
  process.manage, pty, files.rw, files.watch, files.transfer, code.interpret, templates.read, templates.build,
  ports.url, ports.domain, storage.mount, network.vpc, sessions, sandbox.machine,
]

# What `config init` offers, in this order. The first is for new accounts.
offered: [alicloud-sandbox, alicloud-express, e2b-api, local, docker]

plugin_scaffold: &generic {base: 'python:3.12-slim', workdir: /app}

providers:
  # Closed to new customers from 2026-12-30.
  alicloud-express: &alibaba
    about: {en: Alibaba Cloud Function Compute sandboxes, zh: 阿里云函数计算沙箱}
    domain: '{region}.e2b.fc.aliyuncs.com'
    capabilities_by_template: true
    request_limit_mb: 32
    trusted_envd_version: 0.5.2
    lacks_build_steps: true
    lacks_commands: [
      sandbox reboot, sandbox refresh, sandbox retention, sandbox search-logs, sandbox stop, sandbox usage,
      secret delete, secret info, secret list, secret set, team metrics, team peak,
      template builds, template defaults, template logs, template tag count, template tag exists, template tag history,
    ]
    lacks_fields: [
      autoPauseMemory, cpuCount, iam, mcp, memory, memoryMB, pausedRetentionSeconds, requireHealthyGuest,
      network.dnsServers, network.egressProxy, network.exposeLocalhostPorts, network.httpsPorts, network.maskRequestHost,
      network.rules,
    ]
    publisher:
      alibaba: {product: fcsandbox, version: '2026-05-09', generation: 1, sends_empty_steps: true}
    code_template: code-interpreter-v1
    scaffold: &alibaba_scaffold
      base: fc-e2b-registry.<region>.cr.aliyuncs.com/runtime/base:<tag>
      user: user
      workdir: /home/user/app
      platform_starts: true
    settings: [
      sandbox_api_key, region, api_url, domain, access_key_id, access_key_secret, team_id, acr_namespace, acr_registry,
    ]
    features: [
      sandbox.lifecycle, sandbox.timeout, sandbox.pause, sandbox.snapshot, sandbox.observe, exec.run, exec.stream,
      process.manage, pty, files.rw, templates.read, templates.build, ports.url,
    ]

  # The successor. An account's keys, teams and templates work on both services.
  alicloud-sandbox:
    <<: *alibaba
    about: {en: Alibaba Cloud Agent Sandbox (Flash Edition), zh: 阿里云智能体沙箱（极速版）}
    domain: '{region}.sandbox.aliyuncs.com'
    lacks_build_steps: false
    publisher:
      alibaba: {product: sandbox, version: '2026-08-20', generation: 2}
    scaffold:
      <<: *alibaba_scaffold
      base: fc-e2b-registry.<region>.cr.aliyuncs.com/runtime-v2/base:v0.0.53

  e2b-api:
    about: {en: "E2B's cloud, or any compatible service", zh: E2B 云服务或任何兼容的服务}
    domain: e2b.app
    code_template: code-interpreter-v1
    dashboard: https://e2b.dev/dashboard/inspect/sandbox/{sandbox}
    scaffold: *generic
    settings: [sandbox_api_key, api_url, domain, sandbox_url]
    features: [
      sandbox.lifecycle, sandbox.timeout, sandbox.pause, sandbox.snapshot, sandbox.observe, exec.run, exec.stream,
      process.manage, pty, files.rw, templates.read, templates.build, ports.url, storage.mount,
    ]

  local:
    about: {en: Linux namespaces on this machine, zh: 本机的 Linux 命名空间}
    driver: local
    extended_syntax: true
    publisher: image-store
    lacks_template_commands: [template publish, template unpublish]
    settings: [local_memory_mb, local_processes, local_cpus]
    unused_settings: &cloud_settings [
      acr_registry, acr_namespace, acr_username, acr_password, acr_instance_id, acr_vpc_id, acr_vswitch_ids,
      acr_security_group_id, team_id, project_id,
    ]
    code_template: code-interpreter-v1
    installs_code_template: true
    scaffold: *generic
    features: [
      sandbox.lifecycle, sandbox.timeout, sandbox.pause, sandbox.snapshot, sandbox.observe, exec.run, exec.stream,
      process.manage, pty, files.rw, templates.read, templates.build, ports.url, storage.mount, sandbox.machine,
    ]

  docker:
    about: {en: 'Containers of Docker or Podman, on any system', zh: Docker 或 Podman 的容器，适用于任何系统}
    driver: container
    extended_syntax: true
    publisher: image-store
    lacks_network_rules: true
    lacks_machine_options: [--disk, --nested]
    lacks_template_commands: [template create, template publish, template unpublish]
    settings: [docker_runtime]
    unused_settings: *cloud_settings
    code_template: base
    scaffold: *generic
    features: [
      sandbox.lifecycle, sandbox.timeout, sandbox.pause, sandbox.snapshot, exec.run, exec.stream, process.manage, pty,
      files.rw, templates.read, templates.build, ports.url, storage.mount, sandbox.machine,
    ]
