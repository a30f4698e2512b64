# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `agent`: a coding agent in a sandbox with a copy of the repository. The agents are in ../agents.yaml.
types:
  KnownAgent:
    about: A coding agent that `abx agent` can run.
    fields:
      name: {type: string}
      title: {type: string}
      keyVariables: {type: list<string>}
      urlVariables: {type: list<string>, about: The variables that choose another model server.}
      hosts: {type: list<string>, about: The model servers that get the key by default.}

commands:
  - command: agent
    effect: destroys
    costs: true
    passes_status: true
    profile: native
    about: {en: Run a coding agent on a copy of this repository, zh: 让编程智能体在当前仓库的副本上工作}
    details:
      en: |-
        abx creates or resumes a sandbox for this repository and agent. The agent runs without permission
        prompts, cannot read your key, and cannot reach private networks. Its work reaches your files
        only through 'abx apply'.
      zh: 为当前仓库和该智能体创建或恢复一个保留的沙箱。智能体运行时不再请求许可，读不到你的密钥，也无法访问私有网段。它的成果只有通过“abx apply”才会进入你的文件。
    args:
      - {name: agent, type: string, required_unless: list, help: {en: 'qwen, claude, codex or gemini', zh: qwen、claude、codex 或 gemini}}
      - {name: args, type: string, rest: true, required: false, help: {en: "The agent's own arguments, after --", zh: 智能体自己的参数，写在 -- 之后}}
      - {name: --list, type: flag, conflicts_with: agent, help: {en: Show the agents and their variables, zh: 列出各个智能体及其环境变量}}
      - {name: --name, type: string, suggests: sandboxes, help: {en: 'Name of the sandbox, so that one repository can have several', zh: 沙箱的名称，用于同时运行多个}}
      - {name: --sign-in, type: flag, help: {en: 'Use no key, and sign in inside the sandbox', zh: 不使用密钥，改为在沙箱内登录}}
      - {use: yes, help: {en: 'On a provider without network rules, let the agent read the key', zh: 在没有网络规则的提供方上，允许智能体读取密钥}}
      - {name: --template, short: t, type: template-ref, help: {en: 'Template to install the agent on; by default, base', zh: 用于安装智能体的模板；默认为 base}}
      - {use: repo, default: .}
      - {use: env}
      - {use: env-file}
      - {use: mount}
      - {use: volume}
      - {use: memory}
      - {use: cpus}
      - {use: disk}
      - {use: nested}
      - {use: no-network}
      - {use: allow-host}
      - {use: host-port}
      - {use: secret}
    examples:
      - abx agent qwen
      - abx agent claude -- -p 'Make the tests pass'
      - abx agent --list
    variants:
      - when: [list]
        call: {operation: ops.workspace.agent.catalog.list}
        result: list<KnownAgent>
        show:
          table:
            - {label: {en: NAME, zh: 名称}, value: '{{ item.name }}'}
            - {label: {en: AGENT, zh: 智能体}, value: '{{ item.title }}'}
            - {label: {en: KEY, zh: 密钥}, value: '{{ item.keyVariables | join(", ") }}'}
    handler: {function: exec.agent.run}
    result: Execution
