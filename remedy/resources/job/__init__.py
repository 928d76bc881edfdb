"""Resources that mend what the rehearsal finds, and write a job's launchers."""
