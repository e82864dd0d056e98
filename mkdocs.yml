site_name: crossres
site_description: Recognising low-resolution faces against a high-resolution gallery
strict: true
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
extra_javascript: [search-options.js]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search:
      separator: '[\s\-,:=\[\]()"/`]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [core/src]
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
nav:
  - Home: index.md
  - Compare methods:
      - compare.md
      - camera.md
      - python.md
      - researchers.md
      - benchmarks.md
  - Write a plugin:
      - plugins.md
      - interface.md
  - Search for people:
      - identify.md
      - video.md
      - candidates.md
      - footage.md
      - thresholds.md
      - evidence.md
      - saved-models.md
  - Methods:
      - tiny-faces.md
      - sdsr.md
      - srcca.md
      - super-resolution.md
      - matchers.md
  - Findings:
      - comparison.md
      - sdsr-claims.md
      - performance.md
  - Reference:
      - experiments.md
      - data.md
      - results.md
      - api.md
      - formats.md
      - glossary.md
      - architecture.md
