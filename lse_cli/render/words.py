"""The words that people read in place of the names and codes that programs get."""

# For a field that is not here, the heading is its name, capitalised.
HEADINGS = {
    "std_error": "Std. error",
    "p_value": "p",
    "f_p_value": "p",
    "corrected_p_value": "Corrected p",
    "epsilon": "ε",
    "lambda": "λ",
    "estimand": "Really estimates",
    "n": "n",
    "n_dropped": "Left out",
    "df": "df",
    "df_model": "Model df",
    "df_residual": "Residual df",
    "rss": "RSS",
    "sigma": "σ",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "within_r_squared": "Within R²",
    "f_statistic": "F",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "vif": "VIF",
    "r": "r",
    "sd": "SD",
    "sum_sq": "Sum sq.",
    "mean_sq": "Mean sq.",
    "partial_eta_squared": "Part. η²",
    "partial_omega_squared": "Part. ω²",
    "std_residual": "Standardized",
    "student_residual": "Studentized",
    "cooks_distance": "Cook's D",
    "pred_low": "Pred. low",
    "pred_high": "Pred. high",
    "theory_variance": "In theory",
}

# A condition is worded as the claim that is tested, so that its status reads on from it.
_WORDS = {
    "full_rank": "Full rank",
    "linear_mean": "Linear mean",
    "exogeneity": "Exogeneity",
    "constant_variance": "Constant variance",
    "uncorrelated": "Uncorrelated errors",
    "normality": "Normal errors",
    "outliers": "Ordinary rows",
    "not_detected": "not rejected",
    "minor": "departure noted",  # of any size, for normality: the theorem does not need it
    "allowed_for": "covered by --se",
    "gls": "GLS",
}
CODED_FIELDS = ("condition", "status", "rival", "estimator")


def in_words(code: str) -> str:
    return _WORDS.get(code, code.replace("_", " "))


def panel_title(title: str) -> str:
    """The panels of blue-check are titled with codes, as in `linear_mean: not_detected`."""
    condition, _, status = title.partition(": ")
    return f"{in_words(condition)}: {in_words(status)}" if condition in _WORDS and status else title
