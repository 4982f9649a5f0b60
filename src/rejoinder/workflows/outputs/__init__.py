"""Write a run's results where the user asked, without harming what is there."""
