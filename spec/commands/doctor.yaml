# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `doctor`: checks this machine's settings, provider and tools.
types:
  Finding:
    about: One check of this machine.
    fields:
      check: {type: string, about: '`settings`, `provider`, `credentials`, `endpoint`, `namespaces`, `sudo`, `overlays`, `cgroups`, `plugin`, `template` or `engine`.'}
      status: {type: string, about: '`ok`, `fail`, or `warn` for what only some commands need.'}
      detail: {type: string}
      mend: {type: 'string?'}

commands:
  - command: doctor
    effect: reads
    profile: native
    about: {en: 'Check settings, credentials, the endpoint and this machine', zh: 检查配置、凭据、服务端点和本机环境}
    details:
      en: |-
        It lists sandboxes, starts a local one for a moment, and starts each plugin. It exits with 1 if a check fails.
        It also reports whatever has no effect in ./.env, ~/.abx/.env, config.toml and the project's template.yaml.
      zh: |-
        会列出沙箱、短暂启动一个本地沙箱，并逐个启动插件。任何一项检查失败时以 1 退出。
        还会报告 ./.env、~/.abx/.env、config.toml 和项目的 template.yaml 中所有不起作用的内容。
    examples: [abx doctor]
    call: {operation: ops.doctor.examine}
    result: list<Finding>
    exit: result | selectattr("status", "eq", "fail") | length > 0
    show:
      line:
        en: "{{ item.status | pad(-5) }}{{ item.check | pad(-12) }}{{ item.detail }}{% if item.mend %}\n                 {{ item.mend }}{% endif %}"
        zh: "{{ {'ok': '正常', 'warn': '警告', 'fail': '失败'}[item.status] | pad(-5) }}\
          {{ ({'settings': '配置', 'provider': '提供方', 'credentials': '凭据', 'endpoint': '服务端点', 'namespaces': '命名空间',
          'overlays': '分层存储', 'cgroups': '资源限制', 'plugin': '插件', 'template': '模板', 'engine': '容器引擎'}[item.check] or item.check) | pad(-12) }}\
          {{ item.detail }}{% if item.mend %}\n                 {{ item.mend }}{% endif %}"
