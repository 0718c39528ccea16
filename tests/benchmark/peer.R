# The same jobs in R: Rscript peer.R JOB FORMULA FILE
arguments <- commandArgs(TRUE)
job <- arguments[1]
formula <- as.formula(arguments[2])
library(data.table)
setDTthreads(2)
columns <- all.vars(formula)
data <- if ("." %in% columns) fread(arguments[3], stringsAsFactors = TRUE) else fread(arguments[3], select = columns, stringsAsFactors = TRUE)
if (job == "fixest" && "." %in% columns) formula <- reformulate(names(data)[-1], "y")
print(switch(job,
  lm = summary(lm(formula, data)),
  fixest = summary(fixest::feols(formula, data, nthreads = 2)),
  clustered = summary(fixest::feols(formula, data, cluster = "worker", nthreads = 2)),
  car = car::Anova(lm(formula, data)),
  emmeans = {
    model <- aov(formula, data)
    list(summary(model), lapply(columns[-1], function(name) pairs(emmeans::emmeans(model, name))))
  },
  oneway = oneway.test(formula, data),
  aov = summary(aov(formula, data))
))
