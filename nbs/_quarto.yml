# nbdev reads only this file; the site's settings are in the one at the root.
project:
  type: website

metadata-files: [../_quarto.yml, nbdev.yml, sidebar.yml]
