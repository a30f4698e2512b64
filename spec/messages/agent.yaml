# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# What abx says about `agent`.
errors:
  unknown_agent:
    code: Usage
    message:
      en: No such agent '{{ name }}'
      zh: 未知的智能体“{{ name }}”
    suggestion:
      en: Choose one of {{ names }}. Any other runs with 'abx up --repo' and 'abx shell'.
      zh: 请从 {{ names }} 中选择。其他智能体可以通过“abx up --repo”和“abx shell”运行。
  agent_key_missing:
    code: LlmKeyMissing
    message:
      en: There is no key for {{ title }}
      zh: 没有 {{ title }} 可用的密钥
    suggestion:
      en: Set {{ variable }}; the sandbox will not see it. Or run 'abx agent {{ agent }} --sign-in' and use '{{ how }}' there; that login stays in the sandbox, where the agent can read it.
      zh: 请设置 {{ variable }}，沙箱不会看到它。也可以运行“abx agent {{ agent }} --sign-in”，并在其中使用“{{ how }}”；这样登录信息会留在沙箱内，智能体能够读到。
  model_url_unusable:
    code: InvalidSetting
    message:
      en: '{{ variable }} must be an https URL with no login and no query'
      zh: '{{ variable }} 必须是不含登录信息和查询参数的 https 地址'
    suggestion:
      en: A key is added only to HTTPS requests. For a model on this machine, use --sign-in with --host-port and -e.
      zh: 密钥只会加入 HTTPS 请求。若模型运行在本机，请使用 --sign-in，并配合 --host-port 和 -e。
  agent_not_installed:
    code: AgentNotInstalled
    message:
      en: 'Cannot install {{ title }}: {{ cause }}'
      zh: 无法安装 {{ title }}：{{ cause }}
    suggestion:
      en: The template needs Node, npm and sudo, or the agent itself; choose one with --template. NPM_CONFIG_REGISTRY names a mirror.
      zh: 模板中需要有 Node、npm 和 sudo，或者已装好该智能体；可用 --template 选择模板。可用 NPM_CONFIG_REGISTRY 指定镜像源。

messages:
  installing_agent:
    en: Installing {{ title }}, once, as the snapshot {{ snapshot }}.
    zh: 正在安装 {{ title }}（只需一次），并保存为快照 {{ snapshot }}。
  registry_not_passed:
    en: NPM_CONFIG_REGISTRY has a login in it, so the sandbox does not get it.
    zh: NPM_CONFIG_REGISTRY 中含有登录信息，因此不会传入沙箱。
  sign_in_instead:
    en: Run 'abx agent {{ agent }} --sign-in', and use '{{ how }}' there.
    zh: 请运行“abx agent {{ agent }} --sign-in”，并在其中使用“{{ how }}”。
  agent_keeps_rules:
    en: Sandbox {{ sandbox }} has network rules of its own, so it keeps them and the key that it had.
    zh: 沙箱 {{ sandbox }} 有自己的网络规则，因此保留这些规则和原有的密钥。
  agent_next_steps:
    en: |-
      Review:   {{ abx }} diff {{ sandbox }}
      Apply:    {{ abx }} apply {{ sandbox }}
      Resume:   {{ abx }} agent {{ agent }}
      Discard:  {{ abx }} kill {{ sandbox }}
    zh: |-
      查看：{{ abx }} diff {{ sandbox }}
      应用：{{ abx }} apply {{ sandbox }}
      继续：{{ abx }} agent {{ agent }}
      丢弃：{{ abx }} kill {{ sandbox }}
