# The repositories that `keelway fleet` checks and upgrades.
version: 1
policy: policy.yml
{%- if cookiecutter.forge_kind %}
forge:
  kind: {{ cookiecutter.forge_kind }}
  url: {{ cookiecutter.forge_url }}
repos:
  # Every repository of this organisation that has the topic.
  - org: "{{ cookiecutter.organisation }}"
    topic: keelway
{%- else %}
# For repositories on a server, add a line such as
#   forge: {kind: github, url: "https://git.example.com"}
# and list them as `- repo: data/churn`, or all at once as `- org: data`.
repos:
  - path: ../my-project
{%- endif %}
