# Every option has an effect, or is named in a warning or a refusal, on each provider. ../options.toml is the table.
shared:
  - &plugin {run: abx provider install $E2E/../examples/plugin -y}
  - &sandboxes {run: python3 $E2E/peers/options.py run sandboxes}
  - &templates {run: python3 $E2E/peers/options.py run templates, keep_requests: REQUESTS}
  # Alibaba lists a new sandbox late, so the rows cannot remove all of theirs.
  - &judge {run: "abx kill --all --state running,paused >/dev/null; python3 $E2E/peers/options.py judge"}
  - &on_the_plugin {on: [offline], env: {ABX_PROVIDER: folder, ABX_FOLDER_MOST_SANDBOXES: '100'}}
  # The Alibaba profile can pull an image only once the engine has made its certificates.
  - &on_alibaba {on: [alibaba], needs: [python3, script, engine], allowlisted: true}
defaults: {on: [local-root], needs: [python3, script]}
scenarios:
  - {id: every-option-has-a-row, on: [offline], steps: [{run: python3 $E2E/peers/options.py complete}]}
  - {id: options-of-sandboxes, steps: [*sandboxes, *judge]}
  - {id: options-of-templates, steps: [*templates, *judge]}
  - {<<: *on_alibaba, id: options-of-sandboxes, steps: [*sandboxes, *judge]}
  - {<<: *on_alibaba, id: options-of-templates, steps: [*templates, *judge]}
  - {<<: *on_the_plugin, id: options-of-sandboxes, steps: [*plugin, *sandboxes, *judge]}
  - {<<: *on_the_plugin, id: options-of-templates, steps: [*plugin, *templates, *judge]}
