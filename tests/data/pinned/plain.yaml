name: studio
