"""The whole analysis: every condition's rates and coefficients, as tables."""

from threadpoolctl import ThreadpoolController

from enzemble.errors import InputError
from enzemble.gp.series import FEWEST_TIMES
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.regulation_analysis.culture import as_culture
from enzemble.regulation_analysis.dynamic import Follower, analyse_course
from enzemble.regulation_analysis.equations import net_name
from enzemble.regulation_analysis.slopes import Slopes
from enzemble.regulation_analysis.steady import analyse_steady_state
from enzemble.regulation_analysis.study import Options, Study
from enzemble.runs.results import Progress, Results, Variable, silent

_LIBRARIES = ThreadpoolController()


def analyse(
    model: Model,
    data: Measurements,
    options: Options,
    threads: int | None = None,
    progress: Progress = silent,
    each_course: Follower | None = None,
) -> Results:
    model = as_culture(model, data)
    study, slopes = Study(model, data, options), Slopes()
    timed = sorted(study.seen.during, key=lambda condition: condition != options.against)
    steady, control = study.seen.steady_states, None
    # The default method's matrices are small, and threads would only get in each other's way.
    with _LIBRARIES.limit(limits=1 if options.method == "auto" else threads):
        for done, condition in enumerate([*timed, *steady]):
            progress("Analysing conditions", done / (len(timed) + len(steady)))
            if done < len(timed):
                course = analyse_course(study, condition, each_course, control)
                if condition == options.against and (control := course) is None:
                    fault = f"{condition} has no series to smooth"
                    raise InputError.at(
                        "against", fault, f"Name a condition with {FEWEST_TIMES} times or more"
                    )
            else:
                analyse_steady_state(study, condition, slopes)
            study.note_conflicts(condition)
        if len(steady) > 1 and options.form == "log":
            for reaction, enzyme, name, count, summary in slopes.rows():
                labels = {"reaction": reaction, "enzyme": enzyme, "coefficient": name, "conditions": count}
                study.tables.add_ratio("slopes", summary, **labels)

    tables, kept = study.tables.finish()
    notices = study.notices()
    if tables["rates"].empty and tables["regulation"].empty and "fits" not in tables:
        fault = " ".join(["there is nothing to analyse.", *notices[:5]]).removesuffix(".")
        remedy = f"Give concentrations at {FEWEST_TIMES} times or more, or fluxes at another steady state"
        raise InputError.at(data.source, fault, remedy)
    return Results(
        "regulation",
        model,
        data,
        _settings(options),
        tables,
        groups={} if kept is None else {"posterior": {"rate": Variable(("draw", "rates_row"), kept)}},
        diagnostics={"assumed_errors": len(study.levels.assumed), "conflicting_conditions": study.conflicted},
        notices=tuple(dict.fromkeys([*model.notices, *data.notices, *notices])),
    )


def _settings(options: Options) -> dict[str, object]:
    settings = vars(options) | {
        "net": [net_name(terms) for terms in options.net],
        "tie": list(options.tie),
        "bounds": {name: list(ends) for name, ends in options.bounds.items()},
    }
    return {name: None if value in ([], {}) else value for name, value in settings.items()}
