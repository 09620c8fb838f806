format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    code-overflow: wrap
    html-math-method: mathml
    format-links: false
    grid:
      body-width: 950px
    keep-md: true
  commonmark: default

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
