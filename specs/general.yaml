name: general
title: General agent work
version: "1"
