format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    keep-md: true
  commonmark: default

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
