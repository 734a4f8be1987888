site_name: inkmend
site_description: A benchmark for restoring damaged Chinese paintings
site_dir: build/site

theme:
  name: material
  font: false # which would come from Google
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.integrate]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: black
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black

plugins: [search]
hooks: [recipes/docs/mkdocs_hook.py]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - start.md
  - Guides:
      - guides/your-method.md
      - guides/leaderboard.md
      - guides/your-paintings.md
      - guides/results-made-elsewhere.md
      - guides/paper-table.md
      - guides/training.md
      - guides/repair-a-scan.md
      - guides/editor.md
      - guides/ci.md
      - guides/many-gpus.md
  - Results:
      - results/leaderboard.md
      - results/papers.md
      - results/speed.md
  - Reference:
      - reference/commands.md
      - reference/running.md
      - reference/methods.md
      - reference/your-method.md
      - reference/data.md
      - reference/masks.md
      - reference/stains.md
      - reference/metrics.md
      - reference/statistics.md
      - reference/reports.md
      - reference/study.md
      - reference/suite.md
      - reference/gate.md
      - reference/training.md
      - reference/guidance.md
      - reference/cluster.md
      - reference/restore.md
      - reference/filling.md
      - reference/detect.md
      - reference/editor.md
  - contributing.md
