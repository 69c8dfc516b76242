# Read by `causalpref book` and `causalpref run`, which execute the chapters first.
title: causalpref
author: the causalpref authors
copyright: "2026"
only_build_toc_files: true
execute:
  execute_notebooks: "off"
bibtex_bibfiles:
  - book/references.bib
parse:
  myst_enable_extensions: [colon_fence, dollarmath]
sphinx:
  extra_extensions:
    - causalpref.book.site.search
    - causalpref.book.site.sphinx_extension
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_exercise
    - sphinx_proof
    - sphinxcontrib.katex
  recursive_update: true
  config:
    add_module_names: false # a result's class has no promised home
    # The first three come with an extra that may be missing, and the last is slow to import.
    autodoc_mock_imports: [datasets, peft, trl, transformers]
    autodoc_member_order: bysource
    autodoc_typehints: none
    default_role: py:obj # in a docstring, `name` is code, and a link if the page has that name
    napoleon_attr_annotations: false
    napoleon_use_ivar: true
    napoleon_use_param: false # else arguments that share a description each repeat it
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    exercise_style: solution_follow_exercise # no link in a solution's bar, which is a button
    html_show_search_summary: false # search.js writes the snippets
    html_static_path: [book/_static]
    html_css_files: [causalpref.css, deck.css, folds.css, movable.css]
    html_js_files: [deck.js, folds.js, movable.js, print.js]
    html_title: causalpref
    html_math_renderer: katex
    katex_css_path: katex/katex.min.css # the default is a CDN
    katex_options: 'ignoredClasses: ["cp-text"]' # users' text is never read as a formula
    nb_render_markdown_format: myst
    html_theme_options:
      navbar_persistent: [] # else the search box shows twice
      launch_buttons: {}
      use_download_button: false # it would offer the MyST source; each chapter links a plain notebook
