# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about `create --prompt`.
errors:
  adoption_refused:
    code: Usage
    message:
      en: 'Cannot adopt {{ path }}: {{ problem }}'
      zh: 无法适配 {{ path }}：{{ problem }}
    suggestion:
      en: Nothing was sent or written. --dry-run lists what would be sent.
      zh: 未发送或写入任何内容。--dry-run 会列出将要发送的文件。
  qwen_missing:
    code: QwenMissing
    message:
      en: 'Cannot start Qwen Code ({{ program }}): {{ cause }}'
      zh: 无法启动 Qwen Code（{{ program }}）：{{ cause }}
    suggestion:
      en: 'With Node 22 or later, run: npm install -g @qwen-code/qwen-code. Or name it in ABX_QWEN_CODE_BIN.'
      zh: 请在 Node 22 及以上版本中运行：npm install -g @qwen-code/qwen-code。也可以用 ABX_QWEN_CODE_BIN 指定其位置。
  no_llm_key:
    code: LlmKeyMissing
    message:
      en: No API key for the language model is set
      zh: 未设置大模型的 API 密钥
    suggestion:
      en: Run 'abx config init --llm', or set ABX_LLM_API_KEY.
      zh: 请运行“abx config init --llm”，或设置 ABX_LLM_API_KEY。
  generator_failed:
    code: GenerationFailed
    message:
      en: 'Qwen Code failed: {{ cause }}'
      zh: Qwen Code 运行失败：{{ cause }}
    suggestion:
      en: Check llm_api_key, llm_base_url and llm_model. It needs Node 22, and was tested at version 0.24.4.
      zh: 请检查 llm_api_key、llm_base_url 和 llm_model。它需要 Node 22，已测试的版本为 0.24.4。
  generated_unusable:
    code: GenerationFailed
    message:
      en: 'What the model wrote cannot be used: {{ problem }}'
      zh: 模型生成的内容无法使用：{{ problem }}
    suggestion:
      en: Try again with more detail, or with another llm_model.
      zh: 请补充更多细节后重试，或换一个 llm_model。
  llm_key_of_other_vendor:
    code: InvalidSetting
    message:
      en: The key in {{ variable }} was not sent to {{ url }}, which OPENAI_BASE_URL names for OPENAI_API_KEY
      zh: 未将 {{ variable }} 中的密钥发送到 {{ url }}，该地址是 OPENAI_BASE_URL 为 OPENAI_API_KEY 指定的
    suggestion:
      en: Export ABX_LLM_API_KEY and ABX_LLM_BASE_URL with the key and the address that belong together.
      zh: 请将相互匹配的密钥和地址分别导出为 ABX_LLM_API_KEY 和 ABX_LLM_BASE_URL。

messages:
  stage_generating:
    en: Qwen Code is writing the template
    zh: Qwen Code 正在编写模板
  left_draft:
    en: Your files were not changed; the draft is in {{ path }}.
    zh: 您的文件没有任何改动；草稿位于 {{ path }}。
  ask_directory:
    en: 'Directory for the template project [{{ default }}]: '
    zh: 模板项目的目录 [{{ default }}]：
  ask_stop_at_project:
    en: Only write the template to ./{{ name }}, and create no sandbox?
    zh: 只将模板写入 ./{{ name }}，不创建沙箱？
  confirm_sending:
    en: >-
      Show {{ count }} file(s) of {{ path }} to {{ model }} at {{ host }}? {{ left }} are left out; --dry-run lists them
      all.
    zh: 将 {{ path }} 中的 {{ count }} 个文件发送给 {{ host }} 的 {{ model }}？另有 {{ left }} 项不会发送；--dry-run 会列出全部内容。
  confirm_writing:
    en: Write {{ files }} into {{ path }}?
    zh: 将 {{ files }} 写入 {{ path }}？
  confirm_building:
    en: Build the Dockerfile in {{ path }}, which runs what the model wrote?
    zh: 构建 {{ path }} 中的 Dockerfile？这会执行模型编写的内容。
  backed_up:
    en: The old {{ name }} is now {{ backup }}.
    zh: 原有的 {{ name }} 已保存为 {{ backup }}。
  file_not_written:
    en: there is no {{ name }}
    zh: 缺少 {{ name }}
  must_have:
    en: '{{ name }} lacks {{ what }}'
    zh: '{{ name }} 中缺少 {{ what }}'
  must_not_have:
    en: '{{ name }} must not have {{ what }}'
    zh: '{{ name }} 中不能有 {{ what }}'
  too_broad:
    en: it is the root, your home or abx's own directory; name the project itself
    zh: 这是根目录、主目录或 abx 自己的目录；请指定项目本身
  too_much_to_send:
    en: it has more than {{ files }} files or {{ size }} MiB; list some in .dockerignore
    zh: 文件超过 {{ files }} 个或 {{ size }} MiB；请在 .dockerignore 中排除一部分
  secret_not_ignored:
    en: '{{ name }} would go into the image; add it to .dockerignore'
    zh: '{{ name }} 会被打入镜像；请将其加入 .dockerignore'
  needs_force:
    en: '{{ name }} exists; add --force to replace it'
    zh: '{{ name }} 已存在；加上 --force 才会覆盖'
  changed_meanwhile:
    en: it was changed while the model worked
    zh: 模型工作期间该文件被修改过
  model_of_other_vendor:
    en: >-
      The key is from OPENAI_API_KEY, so it goes to {{ url }}, but {{ model }} is Alibaba's model. Choose another with
      'abx config set llm_model NAME'.
    zh: 密钥来自 OPENAI_API_KEY，因此会发送到 {{ url }}，但 {{ model }} 是阿里云的模型。请用“abx config set llm_model NAME”另选一个。
