from . import attribute_results as attribute_results
from . import audit_results as audit_results
from . import check_results as check_results
from . import edit_examples as edit_examples
from . import edit_results as edit_results
from . import loop_tables as loop_tables
from . import objective_results as objective_results
from . import preference_results as preference_results
