croq_library(support PUBLIC fmt::fmt)
