project:
  output-dir: _docs

website:
  title: "evolw"
  site-url: ""
  description: "Learn from few labels and many unlabeled examples, with task weights that evolve"
  repo-branch: main
  repo-url: ""
