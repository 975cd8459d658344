"""Any SBML document as a `description.Description`, which knows nothing of libSBML or of what it is used for."""
