# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Keys that the provider stores, and adds to a sandbox's requests outside the sandbox.
shared:
  - &secrets {profile: native, needs: sandbox.lifecycle}

types:
  StoredSecret:
    about: A stored secret. Its value is never returned.
    fields:
      name: {type: string}
      secretId: {type: 'string?', from: secretID}
      currentVersion: {type: 'integer?'}
      updatedAt: {type: 'time?'}

commands:
  - group: secret
    profile: native
    about: {en: Store keys that a sandbox can use but not read, zh: 保存沙箱可以使用但无法读取的密钥}

  - <<: *secrets
    command: secret set
    effect: changes
    about: {en: 'Store a secret, or give it a new value', zh: 保存密钥，或为其设置新值}
    details:
      en: |-
        The value comes from --from-env, from stdin, or from a prompt. Running sandboxes use the new value
        from their next request on. Give a sandbox the secret with 'abx up --secret NAME@HOST'.
      zh: 值来自 --from-env、标准输入或交互式提示。运行中的沙箱从下一个请求起使用新值。用“abx up --secret NAME@HOST”让沙箱使用该密钥。
    args:
      - {name: name, type: string, help: {en: 'Letters, digits, - and _, in either case', zh: 由字母、数字、- 和 _ 组成，不区分大小写}}
      - {name: --from-env, type: string, value_name: VARIABLE, help: {en: Take the value from this environment variable, zh: 从该环境变量读取值}}
    examples: [abx secret set OPENAI_API_KEY, abx secret set github --from-env GH_TOKEN]
    call: {operation: ops.sandbox.secrets.set}
    result: StoredSecret
    show: {en: 'Stored secret {{ result.name }}', zh: '已保存密钥 {{ result.name }}'}

  - <<: *secrets
    command: secret list
    effect: reads
    aliases: [ls]
    about: {en: 'List the stored secrets, without their values', zh: 列出已保存的密钥，不含其值}
    examples: [abx secret list]
    call: {operation: platform.list_secrets, pages: {limit: 0}, sort: {by: [name]}}
    on: {404: {error: secrets_not_served}}
    result: list<StoredSecret>
    show:
      empty: {en: No secrets., zh: 没有密钥。}
      table:
        - {label: {en: Name, zh: 名称}, value: '{{ item.name }}'}
        - {label: {en: Version, zh: 版本}, value: '{{ item.currentVersion }}'}
        - {label: {en: Updated, zh: 更新日期}, value: '{{ item.updatedAt | local_date }}'}

  - <<: *secrets
    command: secret info
    effect: reads
    about: {en: 'Describe a stored secret, without its value', zh: 查看已保存的密钥，不含其值}
    args:
      - {name: name, type: string, help: {en: Its name or id, zh: 密钥的名称或 ID}}
    examples: [abx secret info github]
    call: {operation: platform.get_secret, with: {secretID: $name}}
    on: {404: {error: secret_not_found}}
    result: StoredSecret
    show:
      fields:
        - {label: {en: Name, zh: 名称}, value: '{{ result.name }}'}
        - {label: {en: Id, zh: ID}, value: '{{ result.secretId }}'}
        - {label: {en: Version, zh: 版本}, value: '{{ result.currentVersion }}'}
        - {label: {en: Updated, zh: 更新日期}, value: '{{ result.updatedAt | local_date }}'}

  - <<: *secrets
    command: secret delete
    effect: destroys
    about: {en: Delete a stored secret, zh: 删除已保存的密钥}
    details: {en: Requests that need it fail from then on., zh: 此后需要该密钥的请求会失败。}
    args:
      - {name: name, type: string, help: {en: Its name or id, zh: 密钥的名称或 ID}}
    examples: [abx secret delete github]
    call: {operation: ops.sandbox.secrets.delete}
    show: {en: 'Deleted secret {{ name }}', zh: '已删除密钥 {{ name }}'}
