# yaml-language-server: $schema=../generated/schemas/spec/agents.json
# The coding agents that `abx agent` knows.
#
#   title     its makers' name for it
#   install   the command that installs it, run once as root in a sandbox that has neither code nor key
#   run       the program, and the flags that turn its own permission prompts and its own sandbox off
#   env       variables that it always gets
#   passes    variables that it gets from the caller, if they are set. None may be a secret
#   sign_in   what to do in the sandbox when there is no key
#   keys      the ways to give it a key. The first whose variable is set, and which has a URL, is used
#
# A key has these:
#   variable      the caller's variable or stored secret. In the sandbox it holds a placeholder
#   url           the model's base URL. The key is added to requests for this URL's host, and no other
#   url_variable  the caller's variable that replaces `url`
#   header        the header that takes the bare key; without it the key is a bearer token
#   env, files    variables, and files under the home directory, that point the agent at the model.
#                 {url} stands for the base URL

qwen:
  title: Qwen Code
  # Its package has ripgrep without the execute bit, which Qwen Code cannot add to root's files.
  install:
    - sh
    - -c
    - npm install --global @qwen-code/qwen-code@latest &&
      find "$(npm root --global)/@qwen-code" -name rg -type f -exec chmod +x {} +
  run: [qwen, --approval-mode=yolo]
  env: {QWEN_CODE_SUPPRESS_YOLO_WARNING: '1'}
  passes: [OPENAI_MODEL]
  sign_in: /auth
  keys:
    # An OpenAI key is often exported for other programs, so it counts only beside a base URL.
    - variable: OPENAI_API_KEY
      url_variable: OPENAI_BASE_URL
      env: {OPENAI_BASE_URL: '{url}', OPENAI_MODEL: qwen3-coder-plus}
    - variable: DASHSCOPE_API_KEY
      url: https://dashscope.aliyuncs.com/compatible-mode/v1
      env: {OPENAI_API_KEY: placeholder, OPENAI_BASE_URL: '{url}', OPENAI_MODEL: qwen3-coder-plus}

claude:
  title: Claude Code
  install: [npm, install, --global, '@anthropic-ai/claude-code@latest']
  run: [claude, --dangerously-skip-permissions]
  passes: [ANTHROPIC_MODEL]
  sign_in: /login
  keys:
    - &anthropic
      variable: ANTHROPIC_AUTH_TOKEN
      url: https://api.anthropic.com
      url_variable: ANTHROPIC_BASE_URL
      env: {ANTHROPIC_BASE_URL: '{url}'}
      # Its first-run screens are for signing in, and stop if they cannot reach Anthropic itself.
      files: {.claude.json: '{"hasCompletedOnboarding": true}'}
    - {<<: *anthropic, variable: ANTHROPIC_API_KEY, header: x-api-key}

codex:
  title: Codex
  install: [npm, install, --global, '@openai/codex@latest']
  run: [codex, --dangerously-bypass-approvals-and-sandbox]
  sign_in: Sign in with Device Code
  keys:
    - variable: OPENAI_API_KEY
      url: https://api.openai.com/v1
      url_variable: OPENAI_BASE_URL
      # Codex's built-in provider wants a stored login. One that is declared here reads a variable.
      files:
        .codex/config.toml: |
          model_provider = "abx"

          [model_providers.abx]
          name = "OpenAI"
          base_url = "{url}"
          env_key = "OPENAI_API_KEY"
          wire_api = "responses"

gemini:
  title: Gemini CLI
  install: [npm, install, --global, '@google/gemini-cli@latest']
  run: [gemini, --approval-mode=yolo]
  env: {GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_SANDBOX: 'false', NO_BROWSER: 'true'}
  passes: [GEMINI_MODEL]
  sign_in: Sign in with Google
  keys:
    - variable: GEMINI_API_KEY
      url: https://generativelanguage.googleapis.com
      url_variable: GOOGLE_GEMINI_BASE_URL
      header: x-goog-api-key
      env: {GOOGLE_GEMINI_BASE_URL: '{url}'}
      files:
        .gemini/settings.json: '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
