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
      sidebar-width: 230px
      margin-width: 180px
    tbl-colwidths: false
    keep-md: true
  commonmark: default

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
