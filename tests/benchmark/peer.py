"""The same jobs in Python's libraries, as their users would write them: peer.py JOB FORMULA FILE..."""

import sys


def frame(formula, paths, *more):
    import re

    import pandas as pd

    if paths[0].endswith(".xlsx"):
        return pd.read_excel(paths[0])
    if paths[0].endswith("european.csv"):
        return pd.read_csv(paths[0], sep=";", decimal=",")
    named = {*re.findall(r"\w+", formula), *more}
    columns = None if "." in formula.split() or "*" in more else named.__contains__
    return pd.concat([pd.read_csv(path, usecols=columns) for path in paths], ignore_index=True)


def model(formula, data, **settings):
    """Arrays where the formula is a plain sum of numbers, since that is the quicker way."""
    import numpy as np  # noqa: F401  # for the formula
    import statsmodels.api as sm

    names = list(data.columns[1:]) if formula == "y ~ ." else formula[4:].split(" + ")
    kind = sm.WLS if settings else sm.OLS
    if all(name in data and data[name].dtype.kind in "if" for name in names):
        return kind(data["y"], sm.add_constant(data[names]), missing="drop", **settings)
    formula = formula.replace("log(", "np.log(").replace("poly(x1, 3)", "x1 + I(x1**2) + I(x1**3)")
    return kind.from_formula(formula, data, **settings)


def fit(formula, paths):
    print(model(formula, frame(formula, paths)).fit().summary())


def weights(formula, paths):
    data = frame(formula, paths, "w")
    print(model(formula, data, weights=data["w"]).fit().summary())


def robust(kind):
    return lambda formula, paths: print(model(formula, frame(formula, paths)).fit(cov_type=kind).summary())


def clustered(column):
    def job(formula, paths):
        data = frame(formula, paths, column)
        print(model(formula, data).fit(cov_type="cluster", cov_kwds={"groups": data[column]}).summary())

    return job


def hac(formula, paths):
    data = frame(formula, paths, "t").sort_values("t")
    lags = int(4 * (len(data) / 100) ** (2 / 9))
    print(model(formula, data).fit(cov_type="HAC", cov_kwds={"maxlags": lags}).summary())


def by(formula, paths):
    for _, data in frame(formula, paths, "site").groupby("site"):
        print(model(formula, data).fit().summary())


def observations(formula, paths, write=lambda data: data.to_csv(sys.stdout, index=False)):
    data = frame(formula, paths, "*")
    result = model(formula, data).fit()
    influence = result.get_influence()
    scaled, df = influence.resid_studentized_internal, result.df_resid
    columns = {"fitted": result.fittedvalues, "residual": result.resid, "leverage": influence.hat_matrix_diag}
    columns |= {"std": scaled, "student": scaled * ((df - 1) / (df - scaled**2)) ** 0.5}
    write(data.assign(**columns, cook=scaled**2 * columns["leverage"] / (1 - columns["leverage"]) / len(result.params)))


def observations_json(formula, paths):
    observations(formula, paths, lambda data: data.to_json(sys.stdout, orient="records", double_precision=15))


def predict(formula, paths):
    import statsmodels.api as sm

    data = frame(formula, paths, "*")
    result = model(formula, data.head(1000)).fit()  # stands in for loading a saved model
    predictions = result.get_prediction(sm.add_constant(data[formula[4:].split(" + ")])).summary_frame()
    data.join(predictions).to_csv(sys.stdout, index=False)


def vif(formula, paths):
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    design = model(formula, frame(formula, paths)).exog
    print([variance_inflation_factor(design, column) for column in range(1, design.shape[1])])


def anova(formula, paths):
    import statsmodels.api as sm

    print(sm.stats.anova_lm(model(formula, frame(formula, paths)).fit(), typ=2))


def tukey(formula, paths):
    from statsmodels.stats.multicomp import pairwise_tukeyhsd

    data = frame(formula, paths)
    print(pairwise_tukeyhsd(data["y"], data["a"]))


def diagnose(formula, paths):
    from statsmodels.stats import diagnostic, stattools

    result = model(formula, frame(formula, paths)).fit()
    print(diagnostic.linear_reset(result, 3, use_f=True), diagnostic.het_breuschpagan(result.resid, result.model.exog))
    print(stattools.jarque_bera(result.resid))


def scipy_test(name):
    def job(formula, paths):
        from scipy import stats

        print(getattr(stats, name)(*(values.to_numpy() for _, values in frame(formula, paths).groupby("a")["y"])))

    return job


def polars_ds(formula, paths):
    import polars as pl
    import polars_ds as pds

    data = pl.scan_parquet(paths) if paths[0].endswith(".parquet") else pl.scan_csv(paths)
    names = data.collect_schema().names()[1:] if formula == "y ~ ." else formula[4:].split(" + ")
    print(data.select(pds.lin_reg_report(*names, target="y", add_bias=True).alias("report")).collect().unnest("report"))


def pyfixest(formula, paths):
    import pandas as pd
    import pyfixest as pf

    pf.feols(formula, pd.read_csv(paths[0], engine="pyarrow"), vcov={"CRV1": "worker"}).summary()


JOBS = {
    job.__name__: job
    for job in (
        fit,
        weights,
        hac,
        by,
        observations,
        observations_json,
        predict,
        vif,
        anova,
        tukey,
        diagnose,
        polars_ds,
        pyfixest,
    )
}
JOBS |= {f"hc{kind}": robust(f"HC{kind}") for kind in range(4)}
JOBS |= {"firm": clustered("firm"), "person": clustered("person")}
JOBS |= {"f_oneway": scipy_test("f_oneway"), "levene": scipy_test("levene")}

if __name__ == "__main__":
    JOBS[sys.argv[1]](sys.argv[2], sys.argv[3:])
