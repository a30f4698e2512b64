# Template projects and the catalogue. GitHub is played by canned replies, on the HTTPS tier.
shared:
  - &index
    run: |
      cat > ~/index.yaml <<'END'
      templates:
        - {name: Web-App, repo: 'https://github.com/acme/templates.git', path: web, ref: v1.0, description: A Python server, tags: [HTTP], author: acme, status: official}
        - {name: notebook, repo: acme/notebook, tags: [python-data]}
      END
  - &archive
    run: |
      mkdir -p ~/top/web; cd ~; printf 'name: web\nresources: {cpu: 4}\n' > top/web/template.yaml
      echo '#!/bin/sh' > top/web/start; chmod +x top/web/start; ln -s /etc/passwd top/web/link; touch top/other; tar czf repo.tgz top
  - &serve_index {request: awesome-templates.yaml, do: {file: '${HOME}/index.yaml'}}
  - &serve_archive {request: /tarball, do: {file: '${HOME}/repo.tgz'}}
  - &age {run: 'sed -i "s/\"fetchedAt\":\"20../\"fetchedAt\":\"2001/" ~/.abx/index/*.json'}
  - &limited {status: 403, body: {message: API rate limit exceeded}}
defaults: {on: [offline]}
scenarios:
  - {id: help-template, steps: [{run: abx tpl --help, stdout: {has: [scaffold, init, search, install]}}]}
  - id: scaffold-cases
    steps:
      - {run: abx -q template scaffold --list | cut -f1, stdout: "python\nnode\nminimal\n"}
      - {run: abx --json template scaffold -t python, json: {name: python, directory: ./python, files: [template.yaml, Dockerfile, commands.py, README.md]}}
      - {run: cat python/Dockerfile python/template.yaml, stdout: {has: ['runtime/base:<tag>', 'start_cmd: agent-sandbox-server serve'], lacks: [CMD]}}
      - {run: abx --provider local template scaffold -t node --name My_App './my dir'; cat 'my dir'/Dockerfile, stdout: {has: [my_app, 'FROM python:3.12-slim', nodejs, CMD]}}
      - {run: abx template scaffold -t minimal --name small >/dev/null; ls small; cat small/*, stdout: {has: [Dockerfile], lacks: [commands.py, EXPOSE, 'resources:']}}
      - {run: "for d in python 'my dir' small; do abx -q template install \"./$d\" --download-only | grep -v / | xargs; done", stdout: "python 2 2048 installed-locally\nmy_app installed-locally\nsmall installed-locally\n"}
      - {run: abx template scaffold, status: 2, stderr: {has: [--template]}}
      - {run: abx template scaffold picked, terminal: [{see: 3) minimal, type: "9\r"}, {type: "3\r"}], stdout: {has: [Wrote template minimal to picked]}}
      - {run: abx template scaffold -t python --name ../x, status: 2, stderr: {has: [cannot be a template's name]}}
      - {run: abx template scaffold -t python 'a data science env', status: 2, stderr: {has: [description]}}
  - id: scaffold-replaces-only-when-forced
    steps:
      - {run: mkdir app; echo mine > app/README.md; abx template scaffold -t python app, status: 1, stderr: {has: [--force]}}
      - {run: ls app; abx -q template scaffold -t python app --force >/dev/null; head -1 app/README.md, stdout: "README.md\n# python\n"}
  - id: a-link-in-a-drafts-place-is-not-followed
    steps: [{run: echo mine > other; mkdir p; ln -s ../other p/Dockerfile.abx-draft; abx -q template scaffold -t minimal p >/dev/null; cat other, stdout: "mine\n"}]
  - id: a-login-in-a-reference-is-not-shown
    steps: [{run: 'abx template install https://me:hunter2@github.com/o/r --download-only', status: 2, stderr: {has: ['***@github.com'], lacks: [hunter2]}}]
  - id: a-local-template-does-not-replace-an-owners-downloads
    steps:
      - {run: abx -q template scaffold -t minimal --name acme p >/dev/null; mkdir -p ~/.abx/templates/acme/repo}
      - {run: abx template install ./p --download-only, status: 2, stderr: {has: [--dir]}}
  - id: scaffold-from-another
    steps:
      - {run: "mkdir -p old/.git; touch old/.git/x old/f; printf '# kept\\r\\nname: old\\r\\nenv: {name: x}\\r\\n' > old/sandbox.yaml"}
      - {run: abx --json template scaffold --from ./old --name new, json: {name: new, directory: ./new, files: [f, sandbox.yaml]}}
      - {run: cat new/sandbox.yaml, stdout: "# kept\nname: \"new\"\nenv: {name: x}\n"}
      - {run: mkdir plain; abx template scaffold --from plain, status: 1, stderr: {has: [has no template.yaml]}}
      - {run: abx template scaffold --from base, status: 2, stderr: {has: [built in]}}
  - id: scaffolded-commands-answer
    on: [local-root]
    needs: [peers, /usr/bin/python3]
    sandbox: true
    steps:
      - run: |
          abx upload $S $ABX_E2E_PEERS/sandbox-server lib; abx template scaffold -t python; abx template scaffold -t node
          abx upload $S python python; abx upload $S node node
          abx exec -b -c python -e PYTHONPATH=../lib $S python3 commands.py 2>&1
          abx exec -b -c node -e PYTHONPATH=../lib $S python3 -m agent_sandbox.server serve --port 9100 --commands commands.py 2>&1
      - {run: abx run $S hello, within: 30, stdout: "Hello, World!\n"}
      - {run: abx run $S hello -a name=node --server-port 9100, within: 30, stdout: "Hello, node!\n"}

  - id: template-init-python
    needs: [make, python3]
    steps:
      - {run: abx --json template init --name ' Demo ' --language python-sync, json: {name: demo, directory: ./demo, files: [template.py, build_dev.py, build_prod.py, README.md, Makefile]}}
      - {run: 'head -1 demo/template.py; make -sn -C demo e2b:build:dev', stdout: "from agent_sandbox import Template\npython3 build_dev.py\n"}
      - {run: "printf 'all:\\n\\t@echo mine' > Makefile; abx tpl it -n other -l python-async >/dev/null; make -s; make -sn e2b:build:prod", stdout: "mine\npython3 other/build_prod.py\n"}
      - {run: abx template init -n third -l python-sync >/dev/null; make -s; ls third/Makefile, stdout: "mine\nthird/Makefile\n"}
      - {run: python3 -m compileall -q demo other; grep -c other-dev other/build_dev.py, stdout: "1\n"}
  - id: template-init-typescript
    steps:
      - {run: "mkdir p; echo '{\"name\": \"mine\", \"scripts\": {\"test\": \"t\"}}' > p/package.json; abx template init -p p", terminal: [{see: my-template, type: "\r"}, {see: 1) typescript, type: "1\r"}]}
      - {run: cat p/package.json, json: {name: mine, scripts: {test: t, 'e2b:build:dev': npx tsx my-template/build.dev.ts, 'e2b:build:prod': <string>}}}
  - id: template-init-refuses-overwrite
    steps:
      - {run: mkdir demo; abx template init -n demo -l typescript, status: 1, stderr: {has: [already exists]}}
      - {run: abx template init -l typescript, status: 1, stderr: {has: [--name]}}

  - id: manifests-of-every-shape
    steps:
      - run: |
          try() { rm -rf t; mkdir t; printf "$1" > t/template.yaml; abx -q template install ./t --download-only | grep -v -e / -e installed | xargs; }
          try '\xef\xbb\xbfname: quoted\r\nresources:\r\n  cpu: 1.5\r\n  memory: "2048"\r\n'
          try 'name: flat\ncpu_count: 2\nmemory_mb: 512\ncustom_commands: {a: {cmd: b}}\nresources:\n'
          try 'specVersion: 1\nname: single\nsandbox:\n  template: {props: {cpu: 3, memory: 1024}}\n  start: x\n'
          try 'specVersion: 1\nname: named\nsandbox:\n  app:\n    template: {cpu: 4, memorySize: 4096}\n    actions: {pre: [{run: touch pwned}]}\n'
          try 'description: no name\n'; ls
        stdout: "quoted 1.5 2048\nflat 2 512\nsingle 3 1024\nnamed 4 4096\nt\nt\n"
  - id: a-broken-manifest-names-its-line
    steps:
      - {run: "mkdir t; printf 'name: a\\nresources:\\n  memory: lots\\n' > t/template.yaml; abx template install ./t --download-only", status: 1, stderr: {has: [E2004, t/template.yaml, line 3]}}
      - {run: "printf 'name: a\\n  b: c\\n' > t/template.yaml; abx template install ./t --download-only", status: 1, stderr: {has: [line 2]}}
      - {run: "printf 'name: a\\nresources:\\n\\tcpu: 1\\n' > t/template.yaml; abx --lang zh template install ./t --download-only", status: 1, stderr: {has: [第 3 行, 制表符]}}
      - {run: "printf 'name: a\\ndescription: caf\\xe9\\n' > t/template.yaml; abx template install ./t --download-only", status: 1, stderr: {has: [t/template.yaml, line 2, save it as UTF-8]}}
      - {run: "echo 'name: ../../x' > t/template.yaml; abx template install ./t --download-only", status: 2, stderr: {has: [cannot be]}}
      - {run: ': > t/template.yaml; abx template install ./t --download-only', status: 1, stderr: {has: [it is empty]}}
      - {run: abx template install ./absent --download-only, status: 4, stderr: {has: [E2001]}}
      - {run: abx --json template install base --download-only, json: {Status: built-in, ...: }}
  - id: what-a-manifest-asks-in-vain-is-warned-of
    steps:
      - run: "mkdir t; printf 'name: a\\nversion: 1\\ncpus: 8\\nenv: {A: b}\\n' > t/template.yml; abx template install ./t --download-only"
        stdout: {has: ['Alias: a']}
        stderr: |
          WARNING: ./t/template.yml: cpus has no effect. Did you mean resources.cpu?
          WARNING: ./t/template.yml: abx does not use env. The Dockerfile alone defines the image.
      - {run: "echo 'name: b' > t/template.yaml; abx template install ./t --download-only", stdout: {has: ['Alias: b']}, stderr: {has: [template.yml is not read]}}
      - {run: for case in python minimal; do abx -q template scaffold -t $case; abx template install ./$case --download-only; done}
  - id: deploy-reads-the-project-and-keeps-the-dockerfiles-bytes
    env: {ABX_PROVIDER: local, ABX_CONTAINER_ENGINE: '${HOME}/engine'}
    steps:
      - run: |
          printf '#!/bin/sh\n[ $1 = build ] || exit 0\necho $3 > ~/tag; cp $5 ~/built; exit 1\n' > ~/engine; chmod +x ~/engine
          mkdir p; printf 'FROM a:<tag>\r\nRUN echo \xd6\xd0\r\n' > p/Dockerfile; printf 'name: mine\nresources: {cpu: 2, ram: 1}\n' > p/template.yml
          ABX_BASE_IMAGE_TAG=v1 abx deploy p
        status: 1
        stderr: {has: [E7020, 'Did you mean resources.memory?', no effect on local sandboxes]}
      - {run: printf 'FROM a:v1\r\nRUN echo \xd6\xd0\r\n' | cmp - ~/built; cat ~/tag, stdout: "localhost/abx/mine:latest\n"}
      - {run: printf '\xff\xfeF\0R\0O\0M\0' > p/Dockerfile; abx -q deploy p, status: 1, stderr: {has: [p/Dockerfile, save it as UTF-8]}}
  - id: a-dockerignore-may-have-any-comment-but-no-unreadable-pattern
    steps:
      - {run: "mkdir p; touch p/{a.log,b.py}; printf '# \\xd6\\xd0\\n*.log\\n' > p/.dockerignore; abx --json template scaffold --adopt p --dry-run", json: {sent: [.dockerignore, b.py], ...: 0}}
      - {run: printf '\xd6\xd0\n' >> p/.dockerignore; abx template scaffold --adopt p --dry-run, status: 1, stderr: {has: [.dockerignore, line 3, save it as UTF-8]}}
  - id: migrate-refuses-a-size-that-is-no-number
    steps:
      - run: echo FROM a > Dockerfile; echo 'memory_mb = "2G"' > e2b.toml; abx template migrate -l typescript
        status: 1
        stderr: {has: [e2b.toml, memory_mb]}

  - id: template-search-local-index
    steps:
      - *index
      - {run: abx template search PYTHON --index-url '~/index.yaml', stdout: {like: '^Name +Description +Tags +Status\nWeb-App .*official\nnotebook .*community\n2 template\(s\) found.\n$'}}
      - {run: export ABX_TEMPLATE_INDEX_URL=~/index.yaml; abx -q template search '' -t http | cut -f1; abx -q template search '' -s community | cut -f1, stdout: "Web-App\nnotebook\n"}
      - {run: "sed -i '1i schema_version: 4' ~/index.yaml; abx template search x --index-url ~/index.yaml", status: 1, stderr: {has: [upgrade]}}
  - id: search-json-shape
    steps:
      - *index
      - run: ABX_DEFAULT_TEMPLATE_INDEX_URL=~/index.yaml abx --json template search note
        json: [{name: notebook, description: '', repo: acme/notebook, path: null, ref: null, tags: [python-data], author: '', capabilities: [], status: community}]
  - id: search-no-match
    steps:
      - *index
      - {run: abx template search zzz --index-url ~/index.yaml; abx -j template search zzz --index-url ~/index.yaml, stdout: "No templates matching 'zzz'.\n[]\n"}
  - id: search-python
    on: [alibaba]
    steps:
      - run: |
          printf 'schema_version: 3\ntemplates:\n- {name: a, repo: o/r, registry: a/registry.yaml}\n- {name: b, repo: o/r, registry: ../x}\n' > ~/index.yaml
          printf 'description: {en: Python tools, zh: Python 工具}\ntags: [t]\n' > ~/a.yaml
      - run: abx -q template search python; abx -q --lang zh template search python
        faults: [*serve_index, {request: main/a/registry.yaml, do: {file: '${HOME}/a.yaml'}}]
        stdout: "a\tPython tools\tt\tcommunity\na\tPython 工具\tt\tcommunity\n"
        requests: {like: '^(GET .*\n){2}$'}
  - id: search-caches-index
    on: [alibaba]
    steps:
      - *index
      - {run: abx template search web, faults: [*serve_index], stdout: &found {has: [Web-App]}}
      - {run: abx template search web, stdout: *found, requests: ''}
      - {run: abx template search web --refresh, faults: [*serve_index], requests: {lacks: ['[v1]']}}
      - {run: abx template search web --index-url https://api.$E2B_DOMAIN/other.yaml, faults: [{request: other, do: {status: 500}}], status: 1, stderr: {has: [E5000]}}
      - *age
      - {run: abx template search web, faults: [{request: GET, do: {reply: *limited}}], stdout: *found, stderr: {has: [as it was at 2001]}}
      - {run: abx template search web; abx template search web, faults: [{request: '\[v1\]', do: {reply: {status: 304}}}], stdout: *found, requests: {like: '^GET .*\n$'}}
      - {run: abx template search web --refresh, faults: [{request: GET, do: {reply: {status: 200, body: <html>}}}], status: 1, stderr: {has: [E2004]}}
      - {run: 'for f in ~/.abx/index/*; do echo { > $f; done; abx template search web', faults: [*serve_index], stdout: *found}
  - id: the-github-token-goes-to-github
    on: [alibaba]
    env: {GITHUB_TOKEN: stored-token}
    steps:
      - *index
      - *archive
      - {run: abx template search x, faults: [*serve_index], requests: {has: ['[Bearer stored-token]']}}
      - {run: abx template search x --index-url https://api.$E2B_DOMAIN/awesome-templates.yaml, faults: [*serve_index], requests: {lacks: [Bearer]}}
      - {run: abx template search x --refresh --token given --index-url https://api.$E2B_DOMAIN/awesome-templates.yaml, faults: [*serve_index], requests: {has: ['[Bearer given]']}}
      - run: abx template install acme/templates//web --download-only
        faults: [{request: /repos/, do: {reply: {status: 302, headers: {location: 'https://codeload.github.com/tarball'}}}}, *serve_archive]
        requests: "GET /repos/acme/templates/tarball [Bearer stored-token]\nGET /tarball\n"
      - {run: abx template install acme/templates//web --download-only --registry-url https://api.$E2B_DOMAIN, faults: [*serve_archive], stdout: {has: [templates/@]}, requests: {lacks: [Bearer]}}
  - id: the-rate-limit-is-explained-and-retried-once
    on: [alibaba]
    steps:
      - *index
      - run: abx template install acme/templates//web@v2 --download-only
        faults: &always [{request: GET, do: {reply: *limited}}]
        status: 1
        stderr: {has: [E5000, acme/templates//web@v2, personal-access-tokens/new, GITHUB_TOKEN]}
      - {run: abx template search web, faults: *always, terminal: &token [{see: Value for github_token, type: "typed-token\r"}], status: 1, stdout: {lacks: [typed-token]}, requests: {like: '^GET [^\[]*\nGET .*typed-token\]\n$'}}
      - {run: abx config delete github_token >/dev/null; abx template search web, faults: [{request: GET, times: 1, do: {reply: *limited}}, *serve_index], terminal: *token, stdout: {has: [Web-App]}}
  - id: install-download-only
    on: [alibaba]
    steps:
      - *index
      - *archive
      - run: abx template install web-app --download-only
        faults: [*serve_index, *serve_archive]
        stdout: "Alias: web\nSource: acme/templates//web@v1.0\nCached: ${HOME}/.abx/templates/acme/templates/v1.0/web\nCPU: 4\nStatus: installed-locally\n"
        stderr: "Resolved 'web-app' via the template index: acme/templates//web@v1.0\n"
        requests: {has: [/repos/acme/templates/tarball/v1.0]}
      - {run: abx -q template install web-app --download-only --dir here >/dev/null; ls -AF here, faults: [*serve_archive], stdout: "start*\ntemplate.yaml\n"}
      - {run: abx template install web-app --download-only --dir here, status: 2, stderr: {has: [not an empty directory]}}
      - {run: abx template install web-app --download-only, faults: [{request: /tarball, do: reset}], stderr: {has: [earlier download]}}
      - {run: abx -q template scaffold --from web-app, faults: [*serve_archive], stdout: {has: [./web]}}
  - id: install-download-only-json
    on: [alibaba]
    steps:
      - *archive
      - run: for n in 1 2; do abx --json template install acme/templates//web/@$(printf 'a%.0s' {1..40}) --download-only -a mine > out; done; cat out
        faults: [*serve_archive]
        json: {Alias: mine, Source: <string>, Cached: <string>, Status: installed-locally}
        requests: {like: '^GET .*\n$'}
  - id: install-unknown-template
    on: [alibaba]
    steps:
      - *index
      - *archive
      - {run: abx template search x, faults: [*serve_index]}
      - {run: abx template install absent --download-only, faults: [*serve_index], status: 4, stderr: {has: [E2001]}, requests: {like: '^GET .*\n$'}}
      - {run: abx template install acme/absent --download-only, status: 4, stderr: {has: [private repository]}}
      - {run: abx template install acme/templates//absent --download-only, faults: [*serve_archive], status: 4, stderr: {has: [E2001]}}
      - {run: abx template install acme/templates --download-only, faults: [*serve_archive], status: 1, stderr: {has: [has no template.yaml]}}
      - {run: for ref in a/.. a/b//../c a/b@../c 'a/b?c'; do abx -q template install $ref --download-only; done, status: 2, stderr: {like: '^(\[E0001\] .* is not a reference .*\n){4}$'}, requests: ''}
  - id: archives-cannot-escape-or-swell
    on: [alibaba]
    steps:
      - *archive
      - {run: head -c 150 ~/repo.tgz > ~/cut; mv ~/cut ~/repo.tgz; abx template install a/b//web --download-only, faults: [*serve_archive], status: 1, stderr: {has: [Cannot download]}}
      - {run: "tar czPf ~/repo.tgz -C ~ --transform 's,other,../../escaped,' top; abx template install a/b --download-only", faults: [*serve_archive], status: 1, stderr: {has: [outside its directory]}}
      - {run: 'truncate -s 600M ~/top/huge; { tar cf - -C ~ top/huge || true; } | head -c 4096 | gzip > ~/repo.tgz; abx template install a/b --download-only', faults: [*serve_archive], status: 1, stderr: {has: [larger than 500 MiB]}}
      - {run: find ~/.abx -type f, stdout: ''}
