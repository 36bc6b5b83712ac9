"""The work of `lyricknn tracks` in pandas and statsmodels, printed as JSON under the same names.

Usage: tracks_peer.py popularity|explicit|remedies TABLE
`remedies` is `popularity --transform popularity=sqrt --robust --drop-influential`.
"""

import json
import sys
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
from statsmodels.stats.stattools import durbin_watson, jarque_bera

LINEAR = ["acousticness", "danceability", "energy", "instrumentalness", "tempo", "loudness", "speechiness"]
LOGISTIC = ["danceability", "energy", "speechiness", "tempo"]
Json = dict[str, Any]


def read_tracks(path: str, columns: list[str]) -> pd.DataFrame:
    table = pd.read_csv(path, usecols=[*columns, "release_date"], dtype={"release_date": str})
    table["year"] = table.pop("release_date").str[:4].astype(int)
    return table[table.year.between(2010, 2019) & (table.speechiness <= 0.66) & (table.tempo > 0)].dropna()


def build_design_matrix(table: pd.DataFrame, predictors: list[str]) -> pd.DataFrame:
    return sm.add_constant(table[predictors])


def compute_vif(table: pd.DataFrame, predictors: list[str]) -> list[float]:
    return [float(factor) for factor in np.diag(np.linalg.inv(table[predictors].corr()))]


def drop_collinear_predictors(table: pd.DataFrame, predictors: list[str]) -> None:
    while max(factors := compute_vif(table, predictors)) >= 5:
        del predictors[int(np.argmax(factors))]


def list_coefficients(fit: Any, factors: list[float]) -> list[Json]:
    columns = zip(
        fit.params, fit.bse, fit.tvalues, fit.pvalues, *fit.conf_int().T.values, [None, *factors], strict=True
    )
    return [
        dict(zip(["estimate", "se", "statistic", "p", "ci_low", "ci_high", "vif"], row, strict=True)) for row in columns
    ]


def fit_least_squares(table: pd.DataFrame, predictors: list[str], robust: bool = False) -> Any:
    return sm.OLS(table.popularity, build_design_matrix(table, predictors)).fit(
        cov_type="HC3" if robust else "nonrobust", use_t=True
    )


def summarise_fit(table: pd.DataFrame, predictors: list[str], fit: Any) -> Json:
    return {
        "n": len(table),
        "predictors": list(predictors),
        "r_squared": fit.rsquared,
        "adj_r_squared": fit.rsquared_adj,
        "aic": fit.aic + 2,
        "coefficients": list_coefficients(fit, compute_vif(table, predictors)),
    }


def run_diagnostics(fit: Any) -> Json:
    reset = linear_reset(fit, power=3, use_f=True)
    breusch_pagan = het_breuschpagan(fit.resid, fit.model.exog)
    normality, normality_p, skewness, kurtosis = jarque_bera(fit.resid)
    return {
        "linearity": {"statistic": float(reset.fvalue), "p": float(reset.pvalue)},
        "equal_variance": {"statistic": breusch_pagan[0], "p": breusch_pagan[1]},
        "independence": {"statistic": durbin_watson(fit.resid)},
        "normality": {"statistic": normality, "p": normality_p},
        "skewness": skewness,
        "excess_kurtosis": kurtosis - 3,
    }


def analyse_popularity(path: str, remedies: bool) -> Json:
    table, predictors = read_tracks(path, ["popularity", *LINEAR]), list(LINEAR)
    if remedies:
        table["popularity"] = np.sqrt(table.popularity)
    fit = fit_least_squares(table, predictors)
    result: Json = {
        "correlation": {"pearson": table[["popularity", *LINEAR]].corr().values.tolist()},
        "full": summarise_fit(table, predictors, fit),
        "steps": [],
    }
    aic = fit.aic + 2
    while True:
        without = [
            fit_least_squares(table, [name for name in predictors if name != dropped]).aic + 2 for dropped in predictors
        ]
        result["steps"].append({"aic": aic, "aic_if_dropped": without})
        if min(without) >= aic:
            break
        aic = min(without)
        del predictors[without.index(aic)]
    drop_collinear_predictors(table, predictors)
    fit = fit_least_squares(table, predictors, remedies)
    result["selected"] = summarise_fit(table, predictors, fit) | {"checks": run_diagnostics(fit)}
    distances = fit.get_influence().cooks_distance[0]
    influential = distances > 4 / len(table)
    result["influential"] = {"max": distances.max(), "rows": (table.index[influential] + 1).tolist()}
    if remedies:
        others = table[~influential]
        fit = fit_least_squares(others, predictors, remedies)
        result["refit"] = summarise_fit(others, predictors, fit) | {"checks": run_diagnostics(fit)}
    return result


def check_binned_residuals(outcomes: Any, probabilities: Any) -> Json:
    order, total, count = np.argsort(probabilities), len(outcomes), int(len(outcomes) ** 0.5)
    outside = 0
    for rows in np.split(order, [-(-total * edge // count) for edge in range(1, count)]):
        p = probabilities[rows]
        outside += int(abs((outcomes[rows] - p).sum()) > stats.norm.ppf(0.975) * np.sqrt((p * (1 - p)).sum()))
    return {"outside": outside, "check": {"p": stats.binom.sf(outside - 1, count, 0.05)}}


def analyse_explicit(path: str) -> Json:
    table, predictors = read_tracks(path, ["explicit", *LOGISTIC]), list(LOGISTIC)
    train, test = table[table.year <= 2017], table[table.year > 2017]
    drop_collinear_predictors(train, predictors)
    fit = sm.Logit(train.explicit, build_design_matrix(train, predictors)).fit(disp=False)
    probabilities, actual = fit.predict(build_design_matrix(test, predictors)).values, test.explicit.values == 1
    predicted, positive_count = probabilities > 0.5, actual.sum()
    cells = {"tn": ~predicted & ~actual, "fp": predicted & ~actual, "fn": ~predicted & actual, "tp": predicted & actual}
    null_deviance = 2 * len(train) * stats.entropy(train.explicit.value_counts())
    gain = null_deviance + 2 * fit.llf
    return {
        "predictors": predictors,
        "coefficients": list_coefficients(fit, compute_vif(train, predictors)),
        "odds_ratios": [{"per_unit": row} for row in np.exp(np.c_[fit.params, fit.conf_int()][1:]).tolist()],
        "null_deviance": null_deviance,
        "residual_deviance": -2 * fit.llf,
        "deviance_test": {"statistic": gain, "p": stats.chi2.sf(gain, len(predictors))},
        "binned_residuals": check_binned_residuals(train.explicit.values, fit.predict()),
        "independence": {"statistic": durbin_watson(fit.resid_response)},
        "confusion": {name: int(rows.sum()) for name, rows in cells.items()},
        "accuracy": (predicted == actual).mean(),
        "majority_accuracy": max(actual.mean(), 1 - actual.mean()),
        "auc": (stats.rankdata(probabilities)[actual].sum() - positive_count * (positive_count + 1) / 2)
        / (positive_count * (len(test) - positive_count)),
    }


if __name__ == "__main__":
    job, source = sys.argv[1:]
    print(json.dumps(analyse_explicit(source) if job == "explicit" else analyse_popularity(source, job == "remedies")))
