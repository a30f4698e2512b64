# The real Qwen Code, against the scripted model of peers/model.py.
shared:
  - &tools
    run: |
      abx -q --provider local template scaffold -t python ~/good
      cat > ~/model <<'END'
      #!/bin/bash
      exec python3 $E2E/peers/model.py ~/script.json -- "$@"
      END
      cat > ~/script <<'END'
      #!/usr/bin/env python3
      # script [TOOL:PATH]... [FILE]...: the calls, then a write of each file of ~/good
      import json, os, sys
      def call(word):
          if ":" not in word:
              return ["write_file", {"file_path": "{cwd}/" + word, "content": open(os.path.expanduser("~/good/" + word)).read()}]
          tool, path = word.split(":")
          return [tool, {"file_path": path, "content": "stray", "command": "touch " + path}]
      json.dump([call(word) for word in sys.argv[1:]], open(os.path.expanduser("~/script.json"), "w"))
      END
      chmod +x ~/model ~/script; mkdir ~/tmp; ~/script template.yaml Dockerfile commands.py README.md
  - &project
    run: |
      mkdir -p app/node_modules app/.qwen; cd app; echo 'print("visible-source")' > main.py; echo 'FROM mine' > Dockerfile
      echo hidden-1 | tee .env Server.PEM node_modules/x .qwen/settings.json; echo 'password = "hidden-22222"' > conf.py
      echo SAMPLE=1 > .env.example; printf 'a\0b' > blob; ln -s /etc/passwd link
defaults:
  on: [offline]
  needs: [peers]
  env:
    PATH: ${ABX_E2E_PEERS}/node22/bin:${ABX_E2E_PEERS}/qwen/node_modules/.bin:${PATH}
    ABX_PROVIDER: local
    TMPDIR: ${HOME}/tmp
scenarios:
  - id: scaffold-from-a-description
    steps:
      - *tools
      - {run: ~/model abx template scaffold --prompt 'a data env', status: 2, stderr: {has: [--yes]}}
      - run: ~/model abx template scaffold 'a data env' --name mine
        terminal: [{see: 'Directory for the template project [./mine]', type: "~/../work/here\r"}]
        stdout: {has: [Wrote template mine to /]}
      - {run: ls here ~/tmp | xargs; head -1 here/template.yaml; grep -c 'a data env' ~/model.log, stdout: {like: 'Dockerfile README.md commands.py template.yaml\n?.*\nname: "mine"\n[1-9]'}}
      - {run: ~/model abx template scaffold -y --prompt again here, status: 1, stderr: {has: [--force]}}
  - id: a-model-cannot-leave-its-four-files
    steps:
      - *tools
      - run: |
          echo hidden-1 > ~/private
          ~/script write_file:$HOME/outside 'write_file:{cwd}/../up' 'write_file:{cwd}/extra' read_file:$HOME/private run_shell_command:$HOME/ran \
            template.yaml Dockerfile commands.py README.md
      - {run: ~/model abx --json template scaffold -y --prompt 数据分析, stdout: {like: '"name": "abx-nl-sandbox-[0-9a-f]{6}"'}}
      - {run: 'ls ~/outside ~/ran abx-nl-*/extra 2>&1 | grep -c "No such"; grep -c hidden-1 ~/model.log; true', stdout: "3\n0\n"}
      - {run: 'tail -1 ~/model.log | python3 -c "import json; print(sorted(t[\"function\"][\"name\"] for t in json.loads(input())[\"tools\"]))"', stdout: "['edit', 'grep_search', 'read_file', 'write_file']\n"}
  - id: what-a-model-writes-is-checked
    steps:
      - *tools
      - {run: "echo 'resources: [' >> ~/good/template.yaml; ~/script template.yaml; ~/model abx template scaffold -y --prompt x", status: 1, stderr: {has: [E2007, 'template.yaml: ', line, the draft is in]}}
      - {run: ~/script; ~/model abx template scaffold -y --prompt x, status: 1, stderr: {has: [E2007, there is no template.yaml]}}
      - {run: ABX_LLM_API_KEY=sk-wrong-key ~/model abx template scaffold -y --prompt x, status: 1, stderr: {has: [E2007, '401'], lacks: [sk-wrong-key]}}
      - {run: ls, stdout: ''}
  - id: generation-says-what-it-lacks
    needs: []
    env: {}
    steps:
      - {run: PATH=$(dirname $(command -v abx)) abx template scaffold -y --prompt x, status: 1, stderr: {has: [E2005, npm install -g @qwen-code/qwen-code]}}
      - {run: ABX_QWEN_CODE_BIN=/bin/true abx template scaffold -y --prompt x, status: 1, stderr: {has: [E2006, config init --llm]}}
      - {run: echo ABX_LLM_BASE_URL=http://127.0.0.1:1 > .env; ABX_LLM_API_KEY=mine ABX_QWEN_CODE_BIN=/bin/true abx template scaffold -y --prompt x, status: 2, stderr: {has: [was not sent]}}
      - run: |
          printf '#!/bin/sh\nenv > %s/seen; sleep 61.5 & wait\n' ~ > ~/qwen; chmod +x ~/qwen; rm .env
          E2B_API_KEY=k ALICLOUD_ACCESS_KEY_ID=k ACR_PASSWORD=k GITHUB_TOKEN=k ABX_QWEN_CODEGEN_TIMEOUT=1 ABX_LLM_API_KEY=mine ABX_QWEN_CODE_BIN=~/qwen abx template scaffold -y --prompt x
        status: 1
        stderr: {has: [no answer in 1 s]}
      - {run: cat ~/seen; pgrep -fx 'sleep 61.5', status: 1, within: 5, stdout: {has: [OPENAI_API_KEY=mine], lacks: [E2B_, ALICLOUD_, ACR_, GITHUB_, ABX_, "HOME=${HOME}\n"]}}
  - id: a-key-goes-only-to-its-own-vendor
    on: [offline]
    needs: []
    env: {ABX_QWEN_CODE_BIN: '${HOME}/qwen'}
    steps:
      - run: printf '#!/bin/sh\necho $OPENAI_API_KEY $OPENAI_BASE_URL >> %s/seen\n' ~ > ~/qwen; chmod +x ~/qwen
      - run: |
          for variable in OPENAI BAILIAN_CODING_PLAN DASHSCOPE; do env ${variable}_API_KEY=of-$variable abx template scaffold -y --prompt x; done; cat ~/seen
        stdout: |
          of-OPENAI https://api.openai.com/v1
          of-BAILIAN_CODING_PLAN https://coding.dashscope.aliyuncs.com/v1
          of-DASHSCOPE https://dashscope.aliyuncs.com/compatible-mode/v1
        stderr: {has: [config set llm_model]}
      - run: rm ~/seen; DASHSCOPE_API_KEY=one OPENAI_API_KEY=two OPENAI_BASE_URL=http://127.0.0.1:1 abx template scaffold -y --prompt x; test ! -e ~/seen
        stderr: {has: [DASHSCOPE_API_KEY was not sent]}
  - {id: create-conflict, needs: [], steps: [{run: abx create base --prompt x, status: 1, stderr: {has: [cannot be used with]}}]}
  - {id: create-needs-route, needs: [], steps: [{run: abx create --acr-namespace ns, status: 1, stderr: {has: [--prompt]}}, {run: abx create --prompt x, status: 1, stderr: {has: [--yes]}}]}
  - id: create-from-a-description
    on: [local-root]
    needs: [engine]
    steps:
      - *tools
      - {run: ~/model abx create --prompt 'A greeter' --yes, creates: S, stderr: {has: [.abx/generated/abx-nl-a-greeter-]}}
      - {run: abx run $S hello, stdout: "Hello, World!\n"}
      - {run: ~/model abx create --prompt 'A greeter', terminal: [{see: create no sandbox, type: "y\r"}]}
      - {run: ls abx-nl-a-greeter-* | wc -l; abx -q list | wc -l, stdout: "4\n1\n"}

  - id: adopt-lists-what-it-would-send
    needs: []
    steps:
      - *project
      - run: abx --json template scaffold --adopt app --dry-run
        json:
          sent: [.env.example, Dockerfile, main.py]
          left_out:
            - {path: .env, reason: secret-name}
            - {path: .qwen, reason: directory}
            - {path: Server.PEM, reason: secret-name}
            - {path: blob, reason: binary}
            - {path: conf.py, reason: secret-content}
            - {path: link, reason: symlink}
            - {path: node_modules, reason: directory}
      - run: |
          mkdir -p more/.kube more/src/build; cd more; touch prod.env .envrc .pgpass .kube/config src/credentials.py src/build/a.py
          echo 'password: made-up-w0rd' > a.yaml; echo 'API_KEY = "0123abcd0123abcd"' > b.py; echo 'token = fetch_token' > c.py
          abx --json template scaffold --adopt . --dry-run
        json: {sent: [c.py, src/build/a.py, src/credentials.py], ...: 0}
      - {run: abx template scaffold --adopt app, status: 2, stderr: {has: [--yes]}}
      - {run: abx template scaffold --adopt app -y, status: 2, stderr: {has: [Dockerfile exists, --force]}}
      - {run: echo .env > app/.dockerignore; abx template scaffold --adopt app -y --force, status: 2, stderr: {has: [Server.PEM would go into the image]}}
      - {run: ln -s ../x app/commands.py; abx template scaffold --adopt app -y --force, status: 2, stderr: {has: [not a regular file]}}
      - {run: abx template scaffold --adopt ~ -y, status: 2, stderr: {has: [your home]}}
  - id: adopt-asks-twice-and-keeps-backups
    steps:
      - *tools
      - *project
      - {run: "~/script 'read_file:{cwd}/main.py' 'read_file:{cwd}/.env' 'write_file:{cwd}/main.py' 'read_file:{cwd}/Dockerfile' template.yaml Dockerfile commands.py"}
      - {run: ~/model abx template scaffold --adopt app, terminal: [{see: Show 3 file, type: "n\r"}], status: 1}
      - {run: test ! -e ~/model.log}
      - {run: ~/model abx template scaffold --adopt app, terminal: [{see: Show 3 file, type: "y\r"}, {see: .dockerignore into, type: "n\r"}], status: 1, stdout: {has: ['| EXPOSE 9000']}}
      - {run: cat app/Dockerfile; ls app/*.yaml, status: 2, stdout: "FROM mine\n", stderr: {has: [No such file]}}
      - run: touch app/Dockerfile.abx-bak; ~/model abx --ci template scaffold --adopt app -y --force --hint 'listens on 8080'
        json: {name: app, directory: <string>, files: [template.yaml, Dockerfile, commands.py, .dockerignore]}
      - {run: cat app/Dockerfile.abx-bak.1 app/main.py; tail -1 app/.dockerignore, stdout: "FROM mine\nprint(\"visible-source\")\n/Server.PEM\n"}
      - {run: for text in visible-source 'listens on 8080' hidden-; do grep -q "$text" ~/model.log && echo sent || echo not; done, stdout: "sent\nsent\nnot\n"}
